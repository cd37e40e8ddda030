"""`geoml data`: the catalogue of public case histories."""

from typing import Annotated

import typer

from geoml_cli.messages import Message

app = typer.Typer(help="List and fetch public case histories.", no_args_is_help=True)


@app.command("list")
def list_datasets() -> None:
    """List the catalogue's tables with their credit and licence."""
    from geoml_cli.tables import catalogue

    for dataset in catalogue.DATASETS.values():
        code = "tables.dataset_cached" if catalogue.is_cached(dataset) else "tables.dataset_absent"
        typer.echo(Message(code, name=dataset.name, about=dataset.about))
        credit = Message("tables.dataset_credit", credit=dataset.credit)
        copy = Message(
            "tables.dataset_copy", repository=dataset.repository, licence=dataset.licence
        )
        typer.echo(f"  {credit}\n  {copy}")


@app.command()
def fetch(name: Annotated[str, typer.Argument(help="A name from `geoml data list`.")]) -> None:
    """Download a table into the cache, once, and print its path."""
    from geoml_cli.tables import catalogue

    typer.echo(catalogue.fetch(name, key="NAME"))
