import click

analyze = click.Command("analyze")
