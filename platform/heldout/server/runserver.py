"""The application for `manage.py runserver`, so that it scores uploads too."""

from heldout.server import wsgi

application = wsgi.application()
