"""The console as a person finds things in it, and the REST API for arranging and checking what it shows."""

from dataclasses import replace

from playwright.sync_api import expect


def launch(playwright, chromium):
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


class Rest:
    """One caller's requests, in the JSON that the console sees."""

    def __init__(self, org):
        self._org, self.name, self.key = org, org.name, org.key

    def send(self, method, route, **options):
        return self._org.http(method, f"/v1/{route}", **options)

    def call(self, method, route, **options):
        response = self.send(method, route, **options)
        assert response.is_success, response.text
        return response.json()

    def get(self, route, **query):
        return self.call("GET", route, params=query)

    def post(self, route, **body):
        return self.call("POST", route, json=body)

    def remember(self, content, **fields):
        return self.post("remember", content=content, **fields)["memory"]

    def contents(self, **query):
        return [memory["content"] for memory in self.get("memories", **query).get("memories", [])]

    def with_key(self, key):
        return Rest(replace(self._org, key=key))

    def new_key(self, role, name=""):
        return self.with_key(self.post("keys", role=role, name=name)["apiKey"])


class Held:
    """Requests that get no answer until they are released."""

    def __init__(self, page, pattern, method):
        self._page, self._pattern, self._routes = page, pattern, []
        page.route(
            pattern,
            lambda route: self._routes.append(route) if method in (None, route.request.method) else route.fallback(),
        )

    def release(self, abort=False):
        [route] = self._routes
        route.abort() if abort else route.continue_()
        self._page.unroute(self._pattern)


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.dialog = page.get_by_role("dialog").last
        self.rows = page.locator("main table").first.locator("tbody tr")
        self.toast = page.locator("#toasts")
        self._keys, self._requested, self._errors = set(), [], []
        page.set_default_timeout(15_000)
        page.on("request", lambda request: self._requested.append(request.url))
        page.on("pageerror", lambda error: self._errors.append(error.stack))
        page.on("console", self._logged)

    def _logged(self, message):
        # Chromium logs policy violations here. It also logs each refused call, which some tests bring about.
        refused_call = message.text.startswith("Failed to load resource") and "/assets/" not in message.location["url"]
        if message.type in ("error", "warning") and not refused_call:
            self._errors.append(message.text)

    def faults(self):
        urls = [self.page.url, *self._requested]
        outside = [url for url in urls if not url.startswith((f"{self.url}/", "data:", "about:blank"))]
        return self._errors + outside + [url for url in urls if any(key in url for key in self._keys)]

    def hold(self, pattern, method=None):
        return Held(self.page, pattern, method)

    def speed_up_timeouts(self):
        """Makes the page's longer waits five times shorter. Call it before the page is opened."""
        self.page.add_init_script("""
            const [wait, timeout] = [setTimeout, AbortSignal.timeout];
            window.setTimeout = (work, ms) => wait(work, ms >= 1000 ? ms / 5 : ms);
            AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms / 5);
        """)

    def enter_key(self, key):
        self._keys.add(key)
        self.page.get_by_label("API key").fill(key)
        self.page.keyboard.press("Enter")

    def sign_in(self, caller, view="memories"):
        self.page.goto(f"{self.url}/#{view}")
        self.enter_key(caller.key)
        expect(self.page.get_by_role("navigation")).to_be_visible()
        return self.page

    def visit(self, title):
        self.page.get_by_role("link", name=title).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)
        self.loaded()

    def loaded(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def row(self, text):
        return self.rows.filter(has_text=text)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def fill(self, within=None, /, **fields):
        """Fills the fields that have these labels, by default in the dialog on top."""
        for label, value in fields.items():
            control = (within or self.dialog).get_by_label(label, exact=True)
            if control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(str(value))

    def submit(self, action, /, **fields):
        self.fill(**fields)
        self.press(action, self.dialog)

    def recall(self, question, **fields):
        self.fill(self.page, Question=question, **fields)
        self.press("Recall")
