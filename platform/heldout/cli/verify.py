import click

verify = click.Command("verify")
