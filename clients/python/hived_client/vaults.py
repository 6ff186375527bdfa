"""The methods for vaults: pointers to reference text."""

from collections.abc import Sequence
from typing import Unpack

from hived_client.calls import Call, Pages, paged, unary
from hived_client.fields import RecallFields
from hived_client.v1 import vault_pb2 as pb


class VaultMethods:
    @unary
    def build_context(
        self, q: str, *, vault_budget: int | None = None, **fields: Unpack[RecallFields]
    ) -> Call[pb.BuildContextResponse]:
        """A recall, followed by text from the vaults that the agent is entitled to."""
        return Call("BuildContext", {"q": q, "vault_budget": vault_budget, **fields})

    @unary
    def add_vault(
        self,
        kind: str,
        reference: str,
        *,
        agents: Sequence[str] = (),
        label: str = "",
        base_url: str = "",
        local: bool = False,
    ) -> Call[pb.VaultResponse]:
        """Adds a github, gitlab, https, folder, s3, notion or gdrive source, for the named agents or for everyone.

        With an empty `kind`, a URL picks its own. In a workspace it is shared, unless it is `local` or a folder.
        """
        source = {"kind": kind, "reference": reference, "base_url": base_url}
        return Call("AddVault", {"agents": agents, "label": label, "local": local, **source})

    @unary
    def list_vaults(self) -> Call[pb.ListVaultsResponse]:
        """The organisation's sources, in the order added."""
        return Call("ListVaults", {})

    @unary
    def preview_vault(self, id: str) -> Call[pb.PreviewVaultResponse]:
        """Fetches a source again, and returns its start."""
        return Call("PreviewVault", {"id": id})

    @unary
    def retarget_vault(self, id: str, agents: Sequence[str]) -> Call[pb.VaultResponse]:
        """Changes which agents get a source. An empty list means everyone."""
        return Call("RetargetVault", {"id": id, "agents": agents})

    @unary
    def remove_vault(self, id: str) -> Call[pb.VaultResponse]:
        """Removes a source and its cached text."""
        return Call("RemoveVault", {"id": id})

    @paged
    def list_vault_events(self, *, page_size: int | None = None) -> Pages[pb.VaultEvent]:
        """Iterates over the changes to the organisation's sources, the latest first."""
        return Pages("ListVaultEvents", {"page_size": page_size}, items="events")
