import click

score = click.Command("score")
