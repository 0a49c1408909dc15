"""Pushes more files than one commit should hold: in several commits to a pull request, then one merge."""

import re
from collections.abc import Sequence

from taskmill.corpora.hub import push_plan
from taskmill.corpora.hub.client import HubCommit, commit_at
from taskmill.corpora.hub.push_plan import PushPlan
from taskmill.corpora.hub.retries import RetryPolicy, address, hf, translate_hub_errors
from taskmill.schemas.errors import TaskmillError

_TITLE = re.compile(r"Release v[0-9a-f]{12} onto (?P<base>[0-9a-f]{12})")


def push_in_parts(plan: PushPlan, base: HubCommit, retries: RetryPolicy) -> None:
    """Moves the branch from `base` to the planned files in one step. It goes on from an earlier attempt."""
    repo, size = base.repo, push_plan.MAX_COMMIT_FILES
    number = retries.run(_open, base, plan.ours.version)
    revision = f"refs/pr/{number}"
    changes = retries.run(lambda: plan.changes(commit_at(repo, revision)))
    for start in range(0, len(changes), size):
        retries.run(_commit_part, plan, repo, revision, changes[start : start + size])
    retries.run(_merge, plan, base, number)


def moved_meanwhile(repo: str) -> TaskmillError:
    return TaskmillError(
        f"{address(repo)}: someone committed there during the push. "
        "Push again: what was uploaded is not sent twice."
    )


def _open(base: HubCommit, version: str) -> int:
    """The number of our pull request for this version and base. Closes ours that have another base."""
    repo, title = base.repo, f"Release {version} onto {base.sha[:12]}"
    with translate_hub_errors(repo):
        # Anyone can open one with this title in a public repository.
        ours = hf.get_repo_discussions(
            repo, repo_type="dataset", author=hf.whoami()["name"], discussion_type="pull_request"
        )
        unfinished = [request for request in ours if request.status in ("draft", "open")]
        for request in unfinished:
            if (named := _TITLE.fullmatch(request.title)) and not base.sha.startswith(named["base"]):
                hf.change_discussion_status(repo, request.num, "closed", repo_type="dataset")
        resumed = next((request for request in unfinished if request.title == title), None)
        return (resumed or hf.create_pull_request(repo, title, repo_type="dataset")).num


def _commit_part(plan: PushPlan, repo: str, revision: str, paths: Sequence[str]) -> None:
    with translate_hub_errors(repo):
        # An attempt that got no answer may have landed. Adding a file twice is harmless; deleting is not.
        if deletions := list(filter(plan.is_deleted, paths)):
            found = hf.get_paths_info(repo, deletions, revision=revision, repo_type="dataset")
            gone = set(deletions) - {file.path for file in found}
            paths = [path for path in paths if path not in gone]
        if paths:
            hf.create_commit(
                repo,
                plan.operations(paths),
                repo_type="dataset",
                revision=revision,
                commit_message=f"Upload part of {plan.ours.version}",
            )


def _merge(plan: PushPlan, base: HubCommit, number: int) -> None:
    repo = base.repo
    with translate_hub_errors(repo):
        status = hf.get_discussion_details(repo, number, repo_type="dataset").status
        if status == "merged":
            return
        if plan.changes(commit_at(repo, f"refs/pr/{number}")):
            raise TaskmillError(
                f"{address(repo)}: pull request {number} lacks files of {plan.ours.version}, "
                "so it was not merged. Remove any .gitignore there, and push again."
            )
        # A merge takes no parent commit. A version that lands after this look conflicts in its manifest.
        if commit_at(repo, "main").sha != base.sha:
            raise moved_meanwhile(repo)
        if status == "draft":
            hf.change_discussion_status(repo, number, "open", repo_type="dataset")
        hf.merge_pull_request(repo, number, repo_type="dataset")
