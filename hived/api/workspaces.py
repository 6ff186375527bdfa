"""WorkspaceService's operations."""

from hived.api import replies
from hived.domain.accounts import Key
from hived.domain.clock import SECOND
from hived.workspaces.events import Invite
from hived.workspaces.operations import INVITE_TTL, View, Workspaces
from hived_client.v1 import workspace_pb2 as pb


class WorkspaceService:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces = workspaces

    async def create_workspace(self, caller: Key, request: pb.CreateWorkspaceRequest) -> pb.Workspace:
        view = await self._workspaces.create(
            caller.org, request.name, request.relay, request.relay_key, request.member_name, request.share_existing
        )
        return _workspace(view)

    async def join_workspace(self, caller: Key, request: pb.JoinWorkspaceRequest) -> pb.Workspace:
        view = await self._workspaces.join(caller.org, request.code, request.member_name, request.share_existing)
        return _workspace(view)

    async def get_workspace(self, caller: Key, request: pb.GetWorkspaceRequest) -> pb.Workspace:
        return _workspace(await self._workspaces.view(caller.org))

    async def sync_workspace(self, caller: Key, request: pb.SyncWorkspaceRequest) -> pb.Workspace:
        return _workspace(await self._workspaces.sync(caller.org))

    async def invite_member(self, caller: Key, request: pb.InviteMemberRequest) -> pb.InviteMemberResponse:
        ttl = request.ttl.seconds * SECOND if request.HasField("ttl") else INVITE_TTL
        invitation = await self._workspaces.invite(caller, request.role, ttl)
        return pb.InviteMemberResponse(code=invitation.code, invite=_invite(invitation.invite))

    async def remove_member(self, caller: Key, request: pb.RemoveMemberRequest) -> pb.Workspace:
        return _workspace(await self._workspaces.remove(caller, request.member))

    async def leave_workspace(self, caller: Key, request: pb.LeaveWorkspaceRequest) -> pb.LeaveWorkspaceResponse:
        return pb.LeaveWorkspaceResponse(member_id=(await self._workspaces.leave(caller.org)).id)


def _invite(invite: Invite) -> pb.WorkspaceInvite:
    return pb.WorkspaceInvite(id=invite.id, role=invite.role, expire_time=replies.timestamp(invite.expire_time))


def _workspace(view: View) -> pb.Workspace:
    me, history = view.membership, view.membership.history
    members = (
        pb.WorkspaceMember(id=id, name=each.identity.name, role=each.role, join_time=replies.timestamp(each.join_time))
        for id, each in history.members.items()
    )
    return pb.Workspace(
        id=history.id,
        name=history.name,
        relay=me.relay,
        state=me.state,
        member_id=me.id,
        role=me.role,
        members=members,
        invites=(_invite(invite) for invite in history.invites.values() if invite.expire_time > view.now),
        events=history.number,
        digest=history.digest[:16].hex(),
        key_version=history.key_version,
        unsent=view.unsent,
        rejected={str(reason): count for reason, count in me.rejected.items()},
        sync_time=replies.timestamp(view.sync_time),
        error=view.error,
    )
