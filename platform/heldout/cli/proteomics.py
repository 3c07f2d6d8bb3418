import click

proteomics = click.Command("proteomics")
