"""A relay's mailboxes, in one SQLite file: ciphertext, and digests of tokens. Safe from any thread.

A post is on the disk before it is acknowledged. An entry is never changed, and goes only with its whole mailbox.
"""

import hmac
import sqlite3
import threading
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from hived.workspaces.mailbox import MAX_ENTRY_BYTES, Page, Post, TokenDigests, quota_bytes, token_digest

DATABASE_FILE = "relay.sqlite"

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS mailboxes (id TEXT PRIMARY KEY, length INTEGER, bytes INTEGER, locks TEXT);
CREATE TABLE IF NOT EXISTS entries (mailbox TEXT, position INTEGER, entry BLOB, PRIMARY KEY (mailbox, position));
"""


class Quotas(NamedTuple):
    mailboxes: int
    mailbox_bytes: int


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Mailboxes:
    def __init__(self, path: Path, relay_key: str, quotas: Quotas) -> None:
        self._key_lock, self._quotas = token_digest(relay_key), quotas
        self._turn = threading.Lock()
        self._sql = sqlite3.connect(path, check_same_thread=False)
        self._sql.executescript(_SCHEMA)

    def close(self) -> None:
        with self._turn:
            self._sql.close()

    def read(self, mailbox: str, after: int) -> Page:
        query = "SELECT entry FROM entries WHERE mailbox = ? AND position > ? ORDER BY position"
        with self._turn:
            page, size = Page(entries=[], length=self._state(mailbox)[0]), 0
            for (entry,) in self._sql.execute(query, (mailbox, after)):
                page.entries.append(entry)
                if (size := size + quota_bytes(entry)) >= MAX_ENTRY_BYTES:
                    break
        return page

    def post(self, mailbox: str, token: str, post: Post) -> None:
        with self._turn, self._sql:
            size, locks = self._admit(mailbox, token, post) if post.length else self._open(mailbox, token, post)
            state = (mailbox, post.length + 1, size, locks.model_dump_json())
            self._sql.execute("INSERT OR REPLACE INTO mailboxes VALUES (?, ?, ?, ?)", state)
            self._sql.execute("INSERT INTO entries VALUES (?, ?, ?)", (mailbox, post.length + 1, post.entry))

    def delete(self, mailbox: str, token: str) -> None:
        self._check_key(token)
        with self._turn, self._sql:
            self._state(mailbox)
            self._sql.execute("DELETE FROM mailboxes WHERE id = ?", (mailbox,))
            self._sql.execute("DELETE FROM entries WHERE mailbox = ?", (mailbox,))

    def _open(self, mailbox: str, token: str, post: Post) -> tuple[int, TokenDigests]:
        self._check_key(token)
        if not post.locks:
            raise Refusal(HTTPStatus.BAD_REQUEST, "A mailbox's first post must set its locks.")
        if self._sql.execute("SELECT 1 FROM mailboxes WHERE id = ?", (mailbox,)).fetchone():
            raise Refusal(HTTPStatus.CONFLICT, "That mailbox is open already.")
        if self._sql.execute("SELECT count(*) FROM mailboxes").fetchone()[0] >= self._quotas.mailboxes:
            raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, "The relay has as many mailboxes as it may.")
        return quota_bytes(post.entry), post.locks

    def _admit(self, mailbox: str, token: str, post: Post) -> tuple[int, TokenDigests]:
        length, size, locks = self._state(mailbox)
        # Checked first: a member that has not read of a new key has an old token, and should read, not be refused.
        if post.length != length:
            raise Refusal(HTTPStatus.CONFLICT, "The mailbox has moved on. Read it, and post again.")
        digest = token_digest(token)
        is_admin = digest == locks.admin
        if not is_admin and (post.locks or digest not in (locks.contributor, *locks.guests)):
            raise Refusal(HTTPStatus.FORBIDDEN, "That token may not post this.")
        # The last quarter is the admins', so that they can still remove a member that has filled the rest.
        if (size := size + quota_bytes(post.entry)) > self._quotas.mailbox_bytes * (1 if is_admin else 0.75):
            raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, "The mailbox is full.")
        locks.guests = [guest for guest in locks.guests if guest != digest]
        return size, post.locks or locks

    def _state(self, mailbox: str) -> tuple[int, int, TokenDigests]:
        row = self._sql.execute("SELECT length, bytes, locks FROM mailboxes WHERE id = ?", (mailbox,)).fetchone()
        if not row:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such mailbox.")
        return row[0], row[1], TokenDigests.model_validate_json(row[2])

    def _check_key(self, token: str) -> None:
        if not hmac.compare_digest(token_digest(token), self._key_lock):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "That needs the relay's key.")
