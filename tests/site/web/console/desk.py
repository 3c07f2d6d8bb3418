from django.forms import FileField

from tests.site.web.helpers import client_of, words

TASK = "tasks/task/"


class Desk:
    """An organizer who reads pages and sends their forms. Addresses are relative to `base`."""

    def __init__(self, user, base):
        self.client, self.base = client_of(user), base

    def get(self, address=""):
        return self.client.get(self.base + address)

    def read(self, address=""):
        return words(self.get(address))

    def post(self, address, **data):
        return self.client.post(self.base + address, data, follow=True)

    def filled(self, address):
        """The page's form as it is shown."""
        fields = (
            field for field in self.get(address).context["form"] if not isinstance(field.field, FileField)
        )
        return {field.html_name: field.value() for field in fields if field.value() is not None}

    def send(self, address, **changes):
        """The page's form with these changes. It must be accepted."""
        response = self.post(address, **self.filled(address) | changes)
        assert response.redirect_chain, response.context["form"].errors
        return response

    def refusal(self, address, **changes):
        response = self.post(address, **self.filled(address) | changes)
        assert not response.redirect_chain
        return words(response)

    def upload_gold(self, file, **fields):
        """The address of the page that asks what the file's columns are."""
        return self.send("new-task/", gold=file, **fields).redirect_chain[-1][0].removeprefix(self.base)

    def next_step(self):
        step = self.get().context["cards"][0]["step"]
        return step and step.title
