import click

phospho = click.Command("phospho")
