"""What a task gives teams to work with and to beat: data files and baselines."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from heldout.challenges import content
from heldout.challenges.models import DataFile, Task
from heldout.errors import Refusal
from heldout.submissions import baselines
from heldout.web.console import forms
from heldout.web.console.base import accepted, confirmed, of_task, show, url
from heldout.web.console.submissions import exact_scores
from heldout.web.shortcuts import SignedInRequest, paginate, posted
from heldout_scoring.errors import InvalidInput


@of_task
def data(request: SignedInRequest, task: Task) -> HttpResponse:
    form = forms.DataUploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        for file in form.cleaned_data["uploads"]:
            try:
                content.data_file_add(actor=request.user, data_file=DataFile(task=task), file=file)
            except (InvalidInput, Refusal) as error:
                form.add_error(None, f"{file.name} was not added. {error}")
        if not form.errors:
            return redirect(request.path)
    return show(request, "data", task, form=form, page=paginate(request, task.data_files.all()))


@of_task
def data_edit(request: SignedInRequest, task: Task, pk: int) -> HttpResponse:
    form = forms.DataFileForm(posted(request), instance=get_object_or_404(task.data_files, pk=pk))
    save = partial(content.data_file_update, actor=request.user, data_file=form.instance)
    back = url("data", task)
    if accepted(request, form, save, "The file’s details are saved."):
        return redirect(back)
    return show(request, "form", task, form=form, heading="Data file", back=back, tab="data")


@of_task
def data_delete(request: SignedInRequest, task: Task, pk: int) -> HttpResponse:
    data_file = get_object_or_404(task.data_files, pk=pk)
    return confirmed(
        request,
        task,
        partial(content.data_file_delete, actor=request.user, data_file=data_file),
        question=f"Delete {data_file}?",
        consequence="Teams can no longer download it. Baselines that were fitted on it stay as they are.",
        button="Delete the file",
        done="The file is deleted.",
        back=url("data", task),
    )


@of_task
def baseline_list(request: SignedInRequest, task: Task) -> HttpResponse:
    fitting = "fit" in request.POST
    fit_form = forms.FitForm(request.POST if fitting else None, task=task, auto_id="fit_%s")
    form = forms.BaselineFileForm(None if fitting else posted(request), request.FILES or None)
    fit = partial(baselines.baseline_request, actor=request.user, task=task)
    upload = partial(baselines.baseline_upload, actor=request.user, task=task)
    chosen, act = (fit_form, fit) if fitting else (form, upload)
    if accepted(request, chosen, lambda: act(**chosen.cleaned_data), "The baseline is added."):
        return redirect(request.path)
    listed = list(task.baselines.select_related("submission"))
    predictions = [getattr(baseline, "submission", None) for baseline in listed]
    scores = exact_scores(task, [prediction for prediction in predictions if prediction])
    rows = [
        {"baseline": baseline, "job": prediction or baseline, "scores": prediction and scores[prediction.pk]}
        for baseline, prediction in zip(listed, predictions, strict=True)
    ]
    busy = any(job.unfinished for job in [*listed, *predictions] if job)
    return show(request, "baselines", task, rows=rows, busy=busy, form=form, fit_form=fit_form)


@of_task
def baseline_delete(request: SignedInRequest, task: Task, pk: int) -> HttpResponse:
    baseline = get_object_or_404(task.baselines, pk=pk)
    return confirmed(
        request,
        task,
        partial(baselines.baseline_delete, actor=request.user, baseline=baseline),
        question=f"Delete the baseline {baseline}?",
        consequence="It leaves every board, and its prediction is deleted for good.",
        button="Delete the baseline",
        done="The baseline is deleted.",
        back=url("baselines", task),
    )
