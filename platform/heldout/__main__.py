from heldout.cli.main import cli

cli()
