"""A class that signs up and in at the same moment, from one address."""

from concurrent.futures import ThreadPoolExecutor

import requests

PASSWORD = "a phrase for the class"
# Every so many students mistype their password once.
CLUMSY = 5


def form_send(browser, url, fields):
    browser.get(url)
    return browser.post(url, fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def class_enters(url, size):
    """How many were signed in, both after signing up and in another browser."""

    def student(number):
        name, first, second = f"student{number}", requests.Session(), requests.Session()
        account = {"username": name, "email": f"{name}@example.org", "password1": PASSWORD}
        pages = [form_send(first, f"{url}/accounts/signup/", account)]
        if number % CLUMSY == 0:
            form_send(second, f"{url}/accounts/login/", {"login": name, "password": "a typing error"})
        pages.append(form_send(second, f"{url}/accounts/login/", {"login": name, "password": PASSWORD}))
        return all(page.ok and "Sign out" in page.text for page in pages)

    with ThreadPoolExecutor(size) as pool:
        return sum(pool.map(student, range(size)))
