"""A relay on loopback that a test can stop, or make dishonest."""

import socket
import threading
from contextlib import closing

import uvicorn

from hived.server.listener import configuration, listen
from hived.server.relay import KEY_FILE, application, open_mailboxes
from hived.workspaces.mailbox import Page, Post
from hived.workspaces.mailboxes import Quotas
from tests.daemons import wait_until


class Relay:
    """`show` turns the entries that it holds into those that it serves."""

    def __init__(self, data_dir, quotas=Quotas(100, 16 << 20)):  # noqa: B008
        data_dir.mkdir(exist_ok=True)
        self.data_dir, self.quotas, self.port = data_dir, quotas, 0
        self.show = None
        self.start()
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        self.key = (data_dir / KEY_FILE).read_text().strip()

    def start(self):
        self.mailboxes = open_mailboxes(self.data_dir, self.quotas)
        self._honest_read, self.mailboxes.read = self.mailboxes.read, self._read
        if not self.port:
            self._listener = listen("127.0.0.1:0")
            self.port = self._listener.getsockname()[1]
        self._listener.listen()
        self._server = uvicorn.Server(configuration(application(self.mailboxes), None, None))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener.dup()],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        """It keeps its port, so that no other program gets the daemons' calls. They hang until it starts again."""
        self._server.should_exit = True
        self._thread.join()
        self.mailboxes.close()

    def close(self):
        with closing(self._listener):
            self.stop()
            self._listener.shutdown(socket.SHUT_RDWR)

    def entries(self, mailbox):
        entries = []
        while (page := self._honest_read(mailbox, len(entries))).entries:
            entries += page.entries
        return entries

    def insert(self, mailbox, entry):
        """Appends an entry, whatever the locks say."""
        with self.mailboxes._turn:
            length, size, locks = self.mailboxes._state(mailbox)
        admit, self.mailboxes._admit = self.mailboxes._admit, lambda *_: (size, locks)
        try:
            self.mailboxes.post(mailbox, "", Post(length=length, entry=entry))
        finally:
            self.mailboxes._admit = admit

    def _read(self, mailbox, after):
        if not (show := self.show):
            return self._honest_read(mailbox, after)
        entries = show(self.entries(mailbox))
        return Page(entries=entries[after:], length=len(entries))
