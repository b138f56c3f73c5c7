"""The state of each task, and which of them get in each other's way."""

from msgspec.structs import replace

from oxide_tui.errors import OxideError
from oxide_tui.git.tasks import landing
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.tasks.landing import MergePreview
from oxide_tui.git.tasks.task_base import copy_blobs
from oxide_tui.git.tasks.work import conflicts
from oxide_tui.git.types.tasks import TaskInfo, TaskRecord, TaskState


def tasks(catalog: TaskCatalog, dropped: bool) -> list[TaskInfo]:
    found = [_look(catalog, task) for task in catalog.tasks("live")]
    rows = []
    for info, met in found:
        shared = {
            other.name: (files, theirs)
            for other, theirs in found
            if other is not info and (files := tuple(sorted({*info.files} & {*other.files})))
        }
        clashes = {
            name: tuple(path for path in files if _clash(catalog, path, met, theirs))
            for name, (files, theirs) in shared.items()
        }
        overlaps = {name: files for name, (files, _) in shared.items()}
        rows.append(
            replace(info, overlaps=overlaps, clashes={n: files for n, files in clashes.items() if files})
        )
    away = catalog.tasks("dropped") if dropped else []
    return rows + [TaskInfo(task.name, task.root, task.branch, "dropped") for task in away]


def _look(catalog: TaskCatalog, task: TaskRecord) -> tuple[TaskInfo, MergePreview | None]:
    info = TaskInfo(task.name, task.root, task.branch, "missing")
    try:
        catalog.usable(task.name)
    except OxideError as error:
        return replace(info, notes=(str(error),)), None
    try:
        with catalog.checkout_for(task) as checkout:
            met = landing.preview_task(catalog, task, checkout)
            copy_blobs((*met.now.values(), *met.result.values()), checkout.store, catalog.home.store)
    except (OSError, OxideError) as error:  # one task's trouble does not hide the others
        return replace(info, state="conflict", notes=(str(error),)), None
    conflicts = tuple(sorted({*met.work.unresolved, *(conflict.path for conflict in met.conflicts)}))
    files = tuple(met.files)
    state: TaskState = "conflict" if conflicts else "ready" if files else "empty"
    state = "working" if _is_working(catalog, task) else state
    return replace(info, state=state, files=files, conflicts=conflicts, notes=tuple(met.work.notes)), met


def _is_working(catalog: TaskCatalog, task: TaskRecord) -> bool:
    storage = catalog.home.repository.storage_of(task.root)
    return any(map(storage.is_locked, storage.journal.running())) or bool(storage.open_work().active_turns())


def _clash(catalog: TaskCatalog, path: str, one: MergePreview | None, other: MergePreview | None) -> bool:
    if not (one and other and path in one.result and path in other.result):
        return False  # one of them conflicts with the checkout, which is said already
    return conflicts(catalog.home, one.now[path], one.result[path], other.result[path])
