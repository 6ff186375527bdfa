"""The methods for keys, settings, organisations and the store."""

from pathlib import PurePath
from typing import Unpack

from hived_client.calls import Call, Pages, paged, unary
from hived_client.fields import KeyLimits, Retention
from hived_client.v1 import admin_pb2 as pb


class AdminMethods:
    @unary
    def get_status(self) -> Call[pb.Status]:
        """Who the caller is, and what the daemon runs on."""
        return Call("GetStatus", {})

    @unary
    def get_stats(self) -> Call[pb.Stats]:
        """Counts of what the organisation holds."""
        return Call("GetStats", {})

    @unary
    def create_key(self, role: str, name: str = "", **limits: Unpack[KeyLimits]) -> Call[pb.CreateKeyResponse]:
        """Makes a viewer, contributor, admin or owner key. Its secret is shown only in this reply."""
        return Call("CreateKey", {"role": role, "name": name, **limits})

    @unary
    def list_keys(self) -> Call[pb.ListKeysResponse]:
        """The organisation's keys, without their secrets."""
        return Call("ListKeys", {})

    @unary
    def revoke_key(self, id: str) -> Call[pb.Key]:
        """Ends a key at once."""
        return Call("RevokeKey", {"id": id})

    @paged
    def list_audit_events(
        self, *, action: str | None = None, key_id: str | None = None, page_size: int | None = None
    ) -> Pages[pb.AuditEvent]:
        """Iterates over who changed or removed memories, keys and settings, the latest first."""
        return Pages("ListAuditEvents", {"action": action, "key_id": key_id, "page_size": page_size}, items="events")

    @unary
    def get_settings(self) -> Call[pb.OrgSettings]:
        """The organisation's pruning settings."""
        return Call("GetSettings", {})

    @unary
    def update_settings(self, **settings: Unpack[Retention]) -> Call[pb.OrgSettings]:
        """Changes the pruning settings that are given, and returns them all."""
        return Call("UpdateSettings", settings)

    @unary
    def prune(self, *, dry_run: bool = False, preview_token: str | None = None) -> Call[pb.PruneResponse]:
        """Prunes expired, unimportant and unused memories now. With a dry run's token, only what that counted."""
        return Call("Prune", {"dry_run": dry_run, "preview_token": preview_token})

    @unary
    def clear_cache(self) -> Call[pb.ClearCacheResponse]:
        """Empties the organisation's part of the embedding cache."""
        return Call("ClearCache", {})

    @unary
    def create_org(self, name: str, monthly_allowance: int | None = None) -> Call[pb.CreateOrgResponse]:
        """Makes an organisation. Its owner's key is shown only in this reply."""
        return Call("CreateOrg", {"name": name, "monthly_allowance": monthly_allowance})

    @unary
    def create_owner_key(self, name: str) -> Call[pb.CreateKeyResponse]:
        """Makes another owner key for the organisation of that name."""
        return Call("CreateOwnerKey", {"name": name})

    @unary
    def list_orgs(self) -> Call[pb.ListOrgsResponse]:
        """Every organisation."""
        return Call("ListOrgs", {})

    @unary
    def set_allowance(self, name: str, monthly_allowance: int | None) -> Call[pb.Org]:
        """Limits the memories that an organisation may write in a month. None removes the limit."""
        return Call("SetAllowance", {"name": name, "monthly_allowance": monthly_allowance})

    @unary
    def delete_org(self, name: str) -> Call[pb.Org]:
        """Removes an organisation with its keys and memories."""
        return Call("DeleteOrg", {"name": name})

    @unary
    def backup(self, path: str | PurePath) -> Call[pb.BackupResponse]:
        """Writes a copy of the store to a new file, at an absolute path on the daemon's machine."""
        return Call("Backup", {"path": str(path)})

    @unary
    def compact(self) -> Call[pb.CompactResponse]:
        """Rewrites the store, so that forgotten text is in no file of the data directory."""
        return Call("Compact", {})
