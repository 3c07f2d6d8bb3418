"""The application for `manage.py runserver`, so that it scores uploads too."""

from heldout.server.application import handler_with_workers

application = handler_with_workers()
