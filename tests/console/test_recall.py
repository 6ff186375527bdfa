"""The playground and the traffic view."""

import re

import pytest
from playwright.sync_api import expect

from tests.console import fleet

VERDICTS = {
    "relevant": "KeptRelevant",
    "later": "KeptLater",
    "neighbour": "KeptWritten next to a match",
    "critical": "KeptCritical",
    "irrelevant": "CutNot relevant enough",
    "outranked": "CutOutranked",
    "over_budget": "CutRelevant, but over the budget",
}


def test_the_playground_shows_what_an_agent_gets_and_why(console, owner):
    owner.post("remember:batch", memories=fleet.memories())
    reply = owner.post("recall", q=fleet.QUESTION, budget=120, explain=True)
    page = console.sign_in(owner, "playground")
    console.recall(fleet.QUESTION, **{"Budget (tokens)": 120})

    assert page.locator("pre").text_content() == reply["payload"]
    bar = page.get_by_role("meter", name="Budget used")
    expect(bar).to_have_attribute("aria-valuenow", str(reply["tokens"]))
    filled = bar.locator("div").bounding_box()["width"] / bar.bounding_box()["width"]
    assert filled == pytest.approx(reply["tokens"] / 120, abs=0.01)

    page.get_by_role("button", name=re.compile(r"Show \d+ more")).click()
    candidates = page.get_by_role("region", name="Candidates").get_by_role("listitem")
    places = {id: place for place, id in enumerate(reply["memoryIds"])}
    weighed = sorted(reply["explanation"]["candidates"], key=lambda candidate: places.get(candidate["id"], len(places)))
    assert {candidate["reason"] for candidate in weighed} >= {"relevant", "critical", "irrelevant"}
    expect(candidates.locator(".content")).to_have_text([candidate["entry"] for candidate in weighed])
    expect(candidates.locator(".inline")).to_contain_text([VERDICTS[candidate["reason"]] for candidate in weighed])

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    console.press("Copy")
    expect(console.toast).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == reply["payload"]


def test_the_playground_explains_an_empty_payload(console, owner):
    page = console.sign_in(owner, "playground")
    console.recall("anything")
    expect(page.get_by_text("No candidates")).to_be_visible()

    owner.post("remember:batch", memories=fleet.memories())
    page.get_by_label("Critical memories only if relevant").check()
    console.recall("How do I bake sourdough bread?")
    expect(page.get_by_text("No candidates")).to_be_hidden()
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
    console.recall(fleet.QUESTION, **{"Budget (tokens)": 5})
    expect(page.get_by_text("The budget is too small")).to_be_visible()
    console.recall(fleet.QUESTION, Scope="agent")
    expect(page.get_by_role("alert")).to_contain_text("agent")
    expect(page.get_by_role("region", name="Payload")).to_be_hidden()


def test_clearing_the_embedding_cache(console, owner):
    owner.remember("The cache is on port 6379")
    owner.post("recall", q="Where is the cache?")
    page = console.sign_in(owner, "settings")
    expect(page.get_by_text("1 question")).to_be_visible()
    console.press("Clear embedding cache")
    console.submit("Clear")
    expect(console.toast).to_have_text("Cleared 1 embedding.")
    expect(page.get_by_text("0 questions")).to_be_visible()


def test_charts_follow_the_daemon(console, owner):
    page = console.sign_in(owner, "traffic")
    expect(console.row("GetStatus")).to_be_visible()
    owner.post("recall", q="Is anything there?")
    expect(page.get_by_role("img", name="Latency over").locator(".line")).to_have_count(3)
    expect(page.get_by_role("img", name="Calls a second").locator(".line")).to_have_count(2)
    expect(page.get_by_role("row", name=re.compile(r"^Recall \d"))).to_contain_text("ms")

    page.route("**/metrics", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.unroute("**/metrics")
    expect(page.get_by_role("alert")).to_be_hidden()


def exposition(calls, *buckets):
    lines = [f'hived_calls_total{{method="Recall"}} {calls}']
    for bound, count in zip(("0.001", "0.01", "+Inf"), buckets, strict=True):
        lines.append(f'hived_call_seconds_bucket{{le="{bound}",method="Recall"}} {count}')
    return "\n".join(lines)


def test_rates_and_quantiles(console):
    console.page.goto(console.url)
    script = """async ([before, after]) => {
        const { increase, parse, quantile, sum } = await import("./assets/prometheus.js");
        const gained = increase(parse(before), parse(after));
        const latency = (share) => quantile(share, gained, "hived_call_seconds", { method: "Recall" });
        return [sum(gained, "hived_calls_total"), latency(0.25), latency(0.7), latency(0.99)];
    }"""
    before = exposition("1e+03", 1000, 1000, 1000)
    busy, restarted = exposition(1100, 1050, 1090, 1100), exposition(100, 50, 90, 100)
    for after in (busy, restarted):
        assert console.page.evaluate(script, [before, after]) == pytest.approx([100, 0.0005, 0.0055, 0.01])
    assert console.page.evaluate(script, [before, before]) == [0, None, None, None]
