"""The methods that store, find and remove memories."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Unpack

from google.protobuf.timestamp_pb2 import Timestamp

from hived_client.calls import Call, Pages, paged, unary
from hived_client.errors import InvalidArgument
from hived_client.fields import Changes, Filters, MemoryFields, RecallFields
from hived_client.v1 import memory_pb2 as pb
from hived_client.v1.session_pb2 import IngestSessionResponse

_PAGE_SIZE = 1000


class MemoryMethods:
    @unary
    def remember(self, content: str, **fields: Unpack[MemoryFields]) -> Call[pb.RememberResponse]:
        """Stores one memory, and returns when it is durable and recallable. `ttl` is seconds or a timedelta."""
        return Call("Remember", {"content": content, **fields})

    @unary
    def remember_batch(
        self, memories: Iterable[Mapping[str, Any] | pb.RememberRequest], *, request_id: str | None = None
    ) -> Call[pb.RememberBatchResponse]:
        """Stores up to 1,000 memories, all or none. Each is a mapping of `remember`'s arguments."""
        return Call("RememberBatch", {"memories": [*memories], "request_id": request_id})

    @unary
    def recall(self, q: str, **fields: Unpack[RecallFields]) -> Call[pb.RecallResponse]:
        """The memories that bear on a task. `payload` is text for a prompt, and is empty when nothing is relevant."""
        return Call("Recall", {"q": q, **fields})

    @unary
    def recall_batch(
        self, requests: Iterable[str | Mapping[str, Any] | pb.RecallRequest], **shared: Unpack[RecallFields]
    ) -> Call[pb.RecallBatchResponse]:
        """Up to 256 recalls. Each is a question or a mapping of `recall`'s arguments, which override `shared`."""
        each = ({"q": item} if isinstance(item, str) else item for item in requests)
        return Call("RecallBatch", {"requests": [{**shared, **r} if isinstance(r, Mapping) else r for r in each]})

    @unary
    def resume_handoff(
        self, source_ref: str, budget: int | None = None, *, user: str | None = None, rules_budget: int | None = None
    ) -> Call[pb.RecallResponse]:
        """A project's last handoff, then its latest other memories, oldest first."""
        return Call(
            "ResumeHandoff", {"source_ref": source_ref, "budget": budget, "user": user, "rules_budget": rules_budget}
        )

    @unary
    def get(self, id: str) -> Call[pb.Memory]:
        """One memory: current, superseded or pruned."""
        return Call("Get", {"id": id})

    @paged
    def list(
        self,
        *,
        state: str | None = None,
        as_recalled: bool = False,
        page_size: int = _PAGE_SIZE,
        **filters: Unpack[Filters],
    ) -> Pages[pb.Memory]:
        """Iterates over the memories that pass every filter, the last stored first."""
        return Pages("List", {"state": state, "as_recalled": as_recalled, "page_size": page_size, **filters})

    @paged
    def history(self, id: str, *, page_size: int = _PAGE_SIZE) -> Pages[pb.Memory]:
        """Iterates over a memory's versions, the one that stands first."""
        return Pages("History", {"id": id, "page_size": page_size})

    @unary
    def list_links(self, id: str) -> Call[pb.ListLinksResponse]:
        """The memories that this one may update, as `earlier`, and those that may update it, as `later`."""
        return Call("ListLinks", {"id": id})

    @unary
    def update(self, id: str, **changes: Unpack[Changes]) -> Call[pb.Memory]:
        """Changes the fields that are given. None puts one back to its default: `ttl=None` removes an expiry."""
        paths = [name for name in changes if name not in ("request_id", "expected_update_time")]
        return Call("Update", {"id": id, "update_mask": {"paths": paths}, **changes})

    @unary
    def supersede(self, id: str, supersedes: str) -> Call[pb.Memory]:
        """Makes the stored memory `id` replace another, which goes into its history."""
        return Call("Supersede", {"id": id, "supersedes": supersedes})

    @unary
    def assign_user(self, source_ref: str, user: str) -> Call[pb.AssignUserResponse]:
        """Moves the memories that have this source_ref and no user to `user`, and clears their source_ref."""
        return Call("AssignUser", {"source_ref": source_ref, "user": user})

    @unary
    def forget(
        self,
        id: str,
        *,
        expected_update_time: Timestamp | datetime | None = None,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> Call[pb.ForgetResponse]:
        """Removes a memory and the versions that it replaced."""
        return Call(
            "Forget",
            {"id": id, "expected_update_time": expected_update_time, "dry_run": dry_run, "request_id": request_id},
        )

    @unary
    def forget_many(
        self,
        *,
        dry_run: bool = False,
        preview_token: str | None = None,
        request_id: str | None = None,
        **filters: Unpack[Filters],
    ) -> Call[pb.ForgetResponse]:
        """Removes every memory that passes the filters, of which there must be at least one."""
        for name, value in filters.items():
            if value in ("", [], (), {}) or (name == "user" and value is None):
                # Protobuf sends an empty list or map as an absent one, so more would be removed than was meant.
                raise InvalidArgument(f"{name}: is empty. Give it a value, or leave it out.")
        return Call(
            "ForgetMany", {"dry_run": dry_run, "preview_token": preview_token, "request_id": request_id, **filters}
        )

    @unary
    def restore(self, id: str) -> Call[pb.Memory]:
        """Makes a pruned memory current again."""
        return Call("Restore", {"id": id})

    @paged
    def export_memories(
        self, *, user: str | None = None, metadata: Mapping[str, str] | None = None, page_size: int = _PAGE_SIZE
    ) -> Pages[pb.Memory]:
        """Iterates over the memories in every state, as they stood when it began."""
        return Pages("Export", {"user": user, "metadata": metadata, "page_size": page_size})

    @unary
    def import_memories(
        self, memories: Iterable[Mapping[str, Any] | pb.Memory], *, dry_run: bool = False, request_id: str | None = None
    ) -> Call[pb.ImportResponse]:
        """Stores up to 1,000 memories with their ids, times and history, all or none."""
        return Call("Import", {"memories": [*memories], "dry_run": dry_run, "request_id": request_id})

    @unary
    def ingest_session(
        self,
        messages: Iterable[Mapping[str, Any]],
        *,
        session: str | None = None,
        user: str | None = None,
        speaker: str | None = None,
        agent: str | None = None,
        source_ref: str | None = None,
        working_directory: str | None = None,
        dry_run: bool = False,
    ) -> Call[IngestSessionResponse]:
        """Extracts a few memories from a finished run's messages, in OpenAI's or Anthropic's form, and stores them."""
        run = {"session": session, "user": user, "speaker": speaker, "agent": agent, "source_ref": source_ref}
        return Call(
            "IngestSession",
            {"messages": [*messages], "working_directory": working_directory, "dry_run": dry_run, **run},
        )
