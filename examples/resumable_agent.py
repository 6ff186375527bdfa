"""An unattended agent that keeps its progress in hived, so that neither a full window nor a kill loses any."""

import job

from hived_client import Client

VERIFIED = {"verification": "verified"}


def run(hive: Client, project: str, kill_after: int | None) -> None:
    # What the fleet knows about this kind of task. Only lessons: other jobs' checkpoints are not this job's.
    lessons = hive.recall(job.TASK, kinds=["resolution", "command", "learning", "decision"], budget=500).payload
    print(lessons or "nothing is known about this task", flush=True)

    def fresh_window() -> list[str]:
        return [lessons, hive.resume_handoff(project, budget=1000).payload]

    window = fresh_window()
    while (step := job.next_step(window)) is not None:
        window.append(job.perform(step))
        hive.remember(window[-1], kind="context", source_ref=project, key=f"step-{step}", metadata=VERIFIED)
        if step == kill_after:
            job.die()
        if len(window) >= job.WINDOW_ENTRIES:
            hive.remember(job.handoff(window), kind="handoff", source_ref=project, key="handoff", metadata=VERIFIED)
            window = fresh_window()
            print("cleared the window", flush=True)
    print("finished")


if __name__ == "__main__":
    options = job.options()
    with Client() as hive:
        run(hive, options.project, options.kill_after)
