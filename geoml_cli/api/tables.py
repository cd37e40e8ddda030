"""The commands that help to start a study: `init`, `data`, `models` and `schema`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from geoml_cli.api.arguments import Overrides, PathLike, as_path
from geoml_cli.api.configs import override_texts
from geoml_cli.errors import InputError
from geoml_cli.messages import option

if TYPE_CHECKING:
    from geoml_cli.config.reference import Parts


class NewStudy(NamedTuple):
    """The config that `init` wrote, all the files that it wrote, and its remarks on the table."""

    config: Path
    written: list[Path]
    remarks: list[str]


def init(
    source: PathLike, target: str | None = None, *, overrides: Overrides | None = None
) -> NewStudy:
    """Write a shipped study, or a config for your table, into the current folder.

    No file is ever overwritten.

    Parameters
    ----------
    source : str or Path
        The name of a shipped study, or the file of your table.
    target : str, optional
        The column to predict. A table needs it.
    overrides : dict, optional
        `data` keys for a table, such as `{"data.sheet": "May"}`.

    Returns
    -------
    NewStudy
        The path `config`, the list `written`, and `remarks`, which say what to check in the config.

    Examples
    --------
    >>> geoml.init("data/blast_fragmentation.csv", target="x50_m").config.name
    'blast_fragmentation.yaml'
    """
    from geoml_cli.tables.init import in_language, study_files, table_files, write_new

    path, texts = as_path(source, "source"), override_texts(overrides)
    if target is not None:
        files, remarks = table_files(path, str(target), texts)
    else:
        files, remarks = study_files(str(source)), []
        if texts:
            raise InputError("init.set_for_study")
    return NewStudy(next(iter(files)), write_new(in_language(files)), list(remarks))


def list_datasets() -> list[dict[str, Any]]:
    """List the public case histories that `data.dataset` can name. Nothing is downloaded.

    Returns
    -------
    list of dict
        Each table's `name`, `about`, `credit`, `licence` and `repository`, and whether it is
        `cached` on this machine.

    Examples
    --------
    >>> geoml.list_datasets()[0]["name"]
    'rockburst_zhou2016'
    """
    from geoml_cli.tables import catalogue

    keys = ("name", "about", "credit", "licence", "repository")
    return [
        {key: getattr(dataset, key) for key in keys} | {"cached": catalogue.is_cached(dataset)}
        for dataset in catalogue.DATASETS.values()
    ]


def fetch_dataset(name: str) -> Path:
    """Download a table of the catalogue into the cache, unless it is there already.

    Parameters
    ----------
    name : str
        A name from `list_datasets`.

    Returns
    -------
    Path
        The CSV file in the cache.

    Examples
    --------
    A table that the catalogue lacks is refused before anything is downloaded:

    >>> geoml.fetch_dataset("stope_matthews")
    Traceback (most recent call last):
    geoml_cli.errors.ConfigKeyError: ...Did you mean 'stope_mathews'?...
    """
    from geoml_cli.tables import catalogue

    return catalogue.fetch(str(name), key=option("NAME", python="name"))


def list_models() -> "Parts":
    """Describe the models, tuners and metrics that a config can name.

    Returns
    -------
    dict
        What `geoml models --json` prints: `models` and `tuners` by name, each with its `summary`
        and `keys`, and the list `metrics`.

    Examples
    --------
    >>> "random_forest" in geoml.list_models()["models"]
    True
    """
    from geoml_cli.config.reference import catalogue_of_parts

    return catalogue_of_parts()


def config_schema() -> dict[str, Any]:
    """Return the JSON Schema of a config, for editors and validators.

    Returns
    -------
    dict
        What `geoml schema` prints.

    Examples
    --------
    >>> geoml.config_schema()["then"]["required"]
    ['data', 'models']
    """
    from geoml_cli.config.reference import json_schema

    return json_schema()
