from django.urls import URLPattern, path
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from heldout.api import boards, submissions
from heldout.api.base import Resource

app_name = "api"

CHALLENGE = "challenges/<slug:challenge>"
TASK = f"{CHALLENGE}/tasks/<slug:task>"

router = SimpleRouter(use_regex_path=False)
router.register("submissions", submissions.Submissions, "submission")
router.register(f"{TASK}/submissions", submissions.TaskSubmissions, "task-submission")


def task_call(resource: type[Resource], method: str, name: str) -> URLPattern:
    return path(f"{TASK}/{name}/", resource.as_view({method: name}, basename="task"), name=f"task-{name}")


urlpatterns = [
    task_call(boards.TaskResults, "get", "leaderboard"),
    task_call(boards.TaskResults, "get", "template"),
    task_call(boards.TaskResults, "get", "gold"),
    task_call(submissions.TaskSubmissions, "post", "validate"),
    task_call(submissions.TaskSubmissions, "get", "quota"),
    *router.urls,
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
]
