"""Makes a copy of a study for a reviewer.

The copy is a new run, made from an extract of the tables. No note, finding or figure in it can
therefore quote a column that was left out, and it is known to repeat with the pinned versions.
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from importlib import metadata
from pathlib import Path

from geoml_cli.config import yaml_io
from geoml_cli.config.schema import ByColumn
from geoml_cli.errors import GeomlError
from geoml_cli.experiment.plan import Plan, load_tables
from geoml_cli.messages import Message, speaking
from geoml_cli.models.external import PYTHON
from geoml_cli.report.labels import metric_name
from geoml_cli.runs import diff_text
from geoml_cli.runs import text as results
from geoml_cli.runs.diff import Diff
from geoml_cli.runs.files import files_under, write_json, write_text
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.text import markdown, markdown_text
from geoml_cli.runs.write import folder_name
from geoml_cli.tables.extract import extract, extract_local

DISTRIBUTION = "geoml-cli"
# The run's folder in the copy.
RUN = "run"
COMMANDS = f"""```sh
pip install -r requirements.txt path/to/geoml
geoml rerun {RUN}
geoml predict {RUN} {RUN}/input/table.csv
```"""


def write_extract(plan: Plan, folder: Path) -> tuple[Path, list[str]]:
    """Write the used cells and a config that reads them. Return the config, and their headers."""
    split, values = plan.config.split, deepcopy(plan.saved_values)
    set_column = split.column if isinstance(split, ByColumn) else None
    loaded, data = load_tables(plan.config), plan.config.data
    extracts = extract(loaded, data, set_column)
    sections = [values["data"], *values["data"]["more"]]
    sections += [values["split"]] if loaded.sources[-1].is_test else []
    for number, (section, table) in enumerate(zip(sections, extracts, strict=True), 1):
        section |= table.keys | {"path": f"table{number}.csv"}
        (folder / section["path"]).write_bytes(table.content)
    for name, design in plan.config.designs.items():
        if design.local is not None:
            table = extract_local(loaded, data, design.reading_keys, design.local)
            extracts.append(table)
            file, reading = f"table{len(extracts)}.csv", design.reading | table.keys
            values["designs"][name] |= {"local": file, "reading": reading}
            (folder / file).write_bytes(table.content)
    write_text(folder / "config.yaml", yaml_io.dump(values))
    headers = [header for table in extracts for header in table.headers]
    return folder / "config.yaml", list(dict.fromkeys(headers))


def check_same_cases(original: Plan, copy: Plan) -> None:
    """Refuse an extract that is not read as exactly the same cases."""
    a, b = original.table, copy.table
    if not (a.frame.equals(b.frame) and (a.groups, a.ids) == (b.groups, b.ids)):
        raise GeomlError("pack.other_cases")


def write_zip(
    path: Path, original: RunFolder, copy: RunFolder, columns: Sequence[str], found: Diff
) -> None:
    """Write the new run `copy`, a README and the requirements, in a folder named after the run."""
    _forget_machine(copy)
    with speaking(copy.language):
        # Opened again, so that its stored messages are read in that language.
        readme = "\n\n".join(_readme(original, open_folder(copy.folder), columns, found))
    files = {"README.md": f"{readme}\n".encode(), "requirements.txt": _requirements(copy).encode()}
    files |= {f"{RUN}/{name}": copy.path(name).read_bytes() for name in files_under(copy.folder)}
    top = folder_name(copy.metrics["name"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{top}/{name}", content)


def _forget_machine(run: RunFolder) -> None:
    """Remove from provenance.json all that tells of the computer on which the run was made."""
    provenance = deepcopy(run.provenance)
    provenance["config"], provenance["git_commit"] = "config.yaml", None
    # A kernel's release can name the host or the company.
    system, *_, machine = provenance["platform"].split(" ")
    provenance["platform"] = f"{system} {machine}"
    for source in provenance["sources"]:
        source["path"] = Path(source["path"]).name
    write_json(run.path("provenance.json"), provenance)


def _requirements(run: RunFolder) -> str:
    """Pin the libraries that the run recorded, and geoml's other dependencies."""
    versions = dict(run.provenance["versions"])
    python, geoml = versions.pop("python"), versions.pop("geoml")
    for requirement in metadata.requires(DISTRIBUTION) or []:
        if ";" not in requirement:
            name = re.split(r"[^\w.-]", requirement)[0]
            versions[name] = metadata.version(name)
    # geoml is on no package index, where pip could find a stranger's package of that name.
    lines = [f"# Python {python}", f"# {DISTRIBUTION}=={geoml}, installed from its source"]
    lines += [f"{name}=={versions[name]}" for name in sorted(versions, key=str.lower)]
    return "\n".join([*lines, ""])


def _readme(
    original: RunFolder, copy: RunFolder, columns: Sequence[str], found: Diff
) -> Iterator[str]:
    """Yield the paragraphs of the README, as Markdown."""
    metrics, versions = copy.metrics, copy.provenance["versions"]
    yield f"# {markdown_text(metrics['name'])}"
    target = markdown_text(copy.data["target"])
    yield Message("pack.about", target=target, protocol=results.protocol(metrics))
    yield from [results.SYNTHETIC] if metrics["synthetic"] else []
    yield "## " + Message("pack.results")
    yield markdown(results.results_table(metrics, metric_name)).rstrip()
    yield markdown_text(" ".join([Message("results.caption"), results.site_scope(copy)]).strip())
    yield markdown_text(results.conclusion(metrics, metric_name))
    yield Message("pack.same_results" if found["agree"] else "pack.other_results")
    if not found["agree"]:
        yield "\n".join(diff_text.as_markdown(diff_text.effects(found, details=False))).rstrip()
    yield "## " + Message("pack.repeating")
    yield Message("pack.install", python=versions["python"], geoml=versions["geoml"])
    yield COMMANDS
    yield Message("pack.commands")
    if own := [name for name, model in metrics["models"].items() if model["type"] == PYTHON]:
        yield Message("pack.own_estimators", models=list(map(markdown_text, own)))
    yield "## " + Message("pack.data")
    yield Message("pack.columns", columns=list(map(markdown_text, columns)))
    if dropped := original.data["dropped"]:
        yield Message("pack.dropped", count=len(dropped))
    yield from map(markdown_text, results.serious_findings(copy.data))
    yield Message("pack.files" if copy.has("report.html") else "pack.files_without_report")
