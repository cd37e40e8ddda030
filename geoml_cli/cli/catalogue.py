"""`geoml data`: the catalogue of public case histories."""

from typing import Annotated

import typer

app = typer.Typer(help="List and fetch public case histories.", no_args_is_help=True)


@app.command("list")
def list_datasets() -> None:
    """List the catalogue's tables with their credit and licence."""
    from geoml_cli.tables import catalogue

    for dataset in catalogue.DATASETS.values():
        state = "downloaded" if catalogue.is_cached(dataset) else "not downloaded"
        typer.echo(f"{dataset.name}: {dataset.about} ({state})")
        typer.echo(f"  Credit: {dataset.credit}")
        typer.echo(f"  Copy from: {dataset.repository}. Licence: {dataset.licence}")


@app.command()
def fetch(name: Annotated[str, typer.Argument(help="A name from `geoml data list`.")]) -> None:
    """Download a table into the cache, once, and print its path."""
    from geoml_cli.tables import catalogue

    typer.echo(catalogue.fetch(name, key="NAME"))
