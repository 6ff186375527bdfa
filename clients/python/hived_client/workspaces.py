"""The methods for workspaces, which share a vault list between daemons."""

from datetime import timedelta

from hived_client.calls import Call, unary
from hived_client.v1 import workspace_pb2 as pb


class WorkspaceMethods:
    @unary
    def create_workspace(
        self, name: str, relay: str, relay_key: str, *, member_name: str = "", share_existing: bool = False
    ) -> Call[pb.Workspace]:
        """Starts a workspace on a relay, with the organisation as its owner."""
        member = {"member_name": member_name, "share_existing": share_existing}
        return Call("CreateWorkspace", {"name": name, "relay": relay, "relay_key": relay_key, **member})

    @unary
    def join_workspace(self, code: str, *, member_name: str = "", share_existing: bool = False) -> Call[pb.Workspace]:
        """Answers an invite. The reply's `state` is `joining` until an admin's daemon has seen the answer."""
        return Call("JoinWorkspace", {"code": code, "member_name": member_name, "share_existing": share_existing})

    @unary
    def get_workspace(self) -> Call[pb.Workspace]:
        """The workspace and its members, as the daemon last saw them."""
        return Call("GetWorkspace", {})

    @unary
    def sync_workspace(self) -> Call[pb.Workspace]:
        """Exchanges changes with the relay now."""
        return Call("SyncWorkspace", {})

    @unary
    def invite_member(self, role: str, *, ttl: timedelta | float | None = None) -> Call[pb.InviteMemberResponse]:
        """Makes a code that lets one organisation join."""
        return Call("InviteMember", {"role": role, "ttl": ttl})

    @unary
    def remove_member(self, member: str) -> Call[pb.Workspace]:
        """Removes a member by its id or name, and changes the workspace's key. An invite's id cancels that invite."""
        return Call("RemoveMember", {"member": member})

    @unary
    def leave_workspace(self) -> Call[pb.LeaveWorkspaceResponse]:
        """Erases the organisation's keys to the workspace, and keeps the shared sources as its own."""
        return Call("LeaveWorkspace", {})
