// Generated from proto/ by `make stubs`. Do not edit.

import type { CallOptions, Route } from "./transport.js";

/** A stored statement. */
export interface Memory {
  /** A UUID. */
  id: string;
  /** The statement, with credentials masked. */
  content: string;
  /** resolution, command, context, learning, error, decision, handoff or preference. */
  kind: string;
  /** 1 to 10. 10 is critical. */
  importance?: number;
  /** The server or agent that it is about. Empty means the whole organisation. */
  agent: string;
  /** The project or job that it belongs to. */
  sourceRef: string;
  /** The run or conversation that it came from. */
  session: string;
  /** The writer's own pairs. `verification` is verified or assumed. */
  metadata: Record<string, string>;
  /** A later write with the same key, user, agent and source_ref supersedes it. */
  key: string;
  /** When it was first stated. */
  createTime?: string;
  /**
   * When it was last stated: create_time, until a duplicate or a change of content moves it on. Payloads show this
   * date, and time ranges test it.
   */
  writeTime?: string;
  /** When it disappears. Absent means never. */
  expireTime?: string;
  /** current, superseded or pruned; or forgotten, in the reply to a retried write whose memory has gone since. */
  state: string;
  /** The id of the version that replaced it. */
  supersededBy: string;
  /** Shared by all versions of one memory. */
  historyId: string;
  /** When it was pruned, or expired. */
  pruneTime?: string;
  /** Why it was pruned: expired, unimportant or unused. */
  pruneReason: string;
  /** Only in a recall, its rank score; or in a list of links, the link's strength. Scores compare within one reply. */
  score?: number;
  /** Only in the reply to Update: the kinds of credential that were masked. */
  masked: string[];
  /** The end user that it is about. Empty means that it is shared by all. */
  user: string;
  /**
   * The id of the key that wrote this version. Read-only. Import records the key that imports, unless an admin
   * imports an export.
   */
  writtenBy: string;
  /** When any of its fields last changed. Give it as expected_update_time to change only what you have read. */
  updateTime?: string;
  /** Only in a recall: it is close to the question, but no firm match. */
  maybe: boolean;
  /** Only in a recall: the id of the earlier memory that it may update, and comes after. Its label says `later`. */
  follows: string;
}

/** An older memory that is close to one just written. */
export interface SimilarMemory {
  /** Its id. */
  id: string;
  /** Its content, cut at 700 characters. */
  content: string;
  /** The agent that it is about. */
  agent: string;
  /** How close the two are, up to 1. */
  score: number;
}

/** What a write did. */
export interface RememberResponse {
  /** The memory as stored. */
  memory: Memory;
  /** True when the same statement was there already; `memory` is then that one. */
  duplicate: boolean;
  /** Up to three close older memories, closest first. Supersede one if the new memory replaces it. */
  similar: SimilarMemory[];
  /** The kinds of credential that were masked before storing. */
  masked: string[];
  /** The ids of the memories that it replaced, by its key or by `supersedes`. */
  supersededIds: string[];
}

/** What a batch did. */
export interface RememberBatchResponse {
  /** One for each memory, in order. */
  results: RememberResponse[];
}

/** A memory that a recall weighed. */
export interface Candidate {
  /** The memory's id. */
  id: string;
  /** Its payload entry. */
  entry: string;
  /** Closeness of meaning: the cosine, on a scale that is the same for every model. */
  similarity: number;
  /** Its BM25 score. */
  bm25: number;
  /** The share of the question's words that it holds, rarer words counting more. */
  coverage: number;
  /** What the gate tests. */
  relevance: number;
  /** What orders the payload. */
  score: number;
  /** The size of its entry. */
  tokens: number;
  /** Whether it is in the payload. */
  kept: boolean;
  /** Kept as relevant, later, maybe, time, neighbour or critical; or cut as irrelevant, outranked or over_budget. */
  reason: string;
  /** True when it was moved down for repeating better candidates. */
  surplus: boolean;
  /** True when it is close to the question, but no firm match. */
  maybe: boolean;
  /** The id of the earlier memory that it may update, when it was brought in to follow that one. */
  follows: string;
}

/** How a recall reached its payload. */
export interface Explanation {
  /** How vectors were searched: scan, graph, or graph+scan when the graph fell short. */
  plan: string;
  /** Passages that passed the filters. */
  searched: number;
  /** The relevance that the best candidate had to reach. */
  threshold: number;
  /** Best first. */
  candidates: Candidate[];
  /** Milliseconds in each stage. */
  stageMs: Record<string, number>;
}

/** A failure of one recall on a stream. */
export interface RecallError {
  /** The gRPC status that Recall would have ended with, such as INVALID_ARGUMENT. */
  code: string;
  /** The cause, and the remedy. */
  message: string;
  /** Present when the recall may succeed if it is sent again after this wait. */
  retryAfterMs?: number;
}

/** A payload for a prompt. */
export interface RecallResponse {
  /** One entry a memory. Empty when nothing is relevant. */
  payload: string;
  /** The memories in the payload, in its order. */
  memoryIds: string[];
  /** The payload's size. Never more than the budget. */
  tokens: number;
  /** The same memories, whole, each with its score. */
  memories: Memory[];
  /** Set when the payload is empty: nothing_relevant or budget_too_small. */
  emptyReason: string;
  /** Critical memories that did not fit. */
  criticalOmitted: number;
  /** Present when `explain` was set. */
  explanation?: Explanation;
  /** Present when a recall on RecallStream failed. No other field is then set. */
  error?: RecallError;
}

/** Their answers. */
export interface RecallBatchResponse {
  /** One for each request, in order. */
  results: RecallResponse[];
}

/** A page of memories. */
export interface ListResponse {
  /** This page. */
  memories: Memory[];
  /** Empty on the last page. */
  nextPageToken: string;
  /** The memories that match, on all pages. Only when a List asks for `count`. */
  totalSize?: number;
}

/**
 * Memories that a recall could show with it, the strongest link first. Each one's `score` is its link's
 * strength.
 */
export interface ListLinksResponse {
  /** Those that it may update. */
  earlier: Memory[];
  /** Those that may update it. */
  later: Memory[];
}

/** What was moved. */
export interface AssignUserResponse {
  /** Memories, counting each version. */
  moved: number;
}

/** What was removed, or in a dry run would be. */
export interface ForgetResponse {
  /** Memories, counting each version. */
  forgotten: number;
  /** Only from a dry run. Send it with the real call, to remove no more than was counted. */
  previewToken?: string;
}

/** What an import did. */
export interface ImportResponse {
  /** Memories stored. */
  imported: number;
  /** Memories that were there already. */
  duplicates: number;
  /** Memories in which a credential was masked. */
  masked: number;
}

/** An API key, without its secret. */
export interface Key {
  /** Names the key when it is revoked. */
  id: string;
  /** viewer, contributor, admin or owner. */
  role: string;
  /** What it is for. */
  name: string;
  /** Whether it is the operator's. */
  operator: boolean;
  /** When it was made. */
  createTime?: string;
  /** When it was revoked. */
  revokeTime?: string;
  /**
   * Binds it to an end user: it writes, changes and forgets only under that user, and reads nothing of other
   * users.
   */
  user: string;
  /** Binds it to an agent: it writes, changes and forgets only under that agent. */
  agent: string;
  /** Binds it to a project: it writes, changes and forgets only under that source_ref. */
  sourceRef: string;
  /** The highest importance that it may write, change or forget. Absent means any. */
  maxImportance?: number;
  /** When it stops working. Absent means never. */
  expireTime?: string;
}

/** The caller and the daemon. */
export interface Status {
  /** The name of the caller's organisation. */
  org: string;
  /** The caller's key. */
  key: Key;
  /** The daemon's version. */
  version: string;
  /** The embedding model. */
  model: string;
  /** cpu or cuda. */
  device: string;
  /** The form of the model that runs. */
  graph: string;
}

/** An organisation. */
export interface Org {
  /** Its name. */
  name: string;
  /** When it was made. */
  createTime?: string;
  /** Memories that it may write in a calendar month, UTC. Absent means any number. */
  monthlyAllowance?: number;
  /** Memories that it has written this month. */
  writesThisMonth: number;
  /** When that count starts again. */
  resetTime?: string;
}

/** What an organisation holds. */
export interface Stats {
  /** The organisation, with its allowance. */
  org: Org;
  /** Current memories. */
  memories: number;
  /** Superseded versions. */
  superseded: number;
  /** Pruned memories that can be restored. */
  pruned: number;
  /** Current memories of each kind. */
  kinds: Record<string, number>;
  /** Current memories of each agent, for the 1,000 agents with most. */
  agents: Record<string, number>;
  /** Questions in its part of the embedding cache. */
  cachedEmbeddings: number;
  /** Current memories of each end user, for the 1,000 users with most. */
  users: Record<string, number>;
  /** End users who have a current memory. */
  userCount: number;
}

/** A new key. */
export interface CreateKeyResponse {
  /** The secret. It is shown only here. */
  apiKey: string;
  /** The key's record. */
  key: Key;
}

/** An organisation's keys. */
export interface ListKeysResponse {
  /** Oldest first, with the last 10,000 that were revoked or have expired. */
  keys: Key[];
}

/**
 * Something that was done to an organisation's memories, keys or settings. It holds no content, and no user's
 * name.
 */
export interface AuditEvent {
  /** When it was done. */
  time?: string;
  /** forget, update, restore, import, prune, erase, create_key, revoke_key, update_settings or set_allowance. */
  action: string;
  /** The id of the key that did it. Empty for the daemon's own upkeep. */
  keyId: string;
  /** That key's name. */
  keyName: string;
  /** How many memories, keys or settings it touched. */
  count: number;
  /** The id of the memory or key, when it was done to one. */
  target: string;
  /** The names of the filters or fields that were used, a new key's role, or the new settings. */
  detail: string;
}

/** Events, the latest first. */
export interface ListAuditEventsResponse {
  /** This page. */
  events: AuditEvent[];
  /** Empty on the last page. */
  nextPageToken: string;
}

/** What an organisation prunes. A memory is used when it is written, imported, restored or recalled. */
export interface OrgSettings {
  /** Memories below this importance are pruned. Default 1, so none are. */
  minImportance?: number;
  /** Days that a memory of importance 1-3 may go unused. Default 90; 0 means for ever. */
  lowDays?: number;
  /** The same for importance 4-6. Default 365. */
  mediumDays?: number;
  /** The same for importance 7-9. Default 1,826. */
  highDays?: number;
  /** Days after which a memory that was pruned as unused or unimportant is erased. Default 0, which means never. */
  archiveDays?: number;
}

/** What was pruned, or in a dry run would be. */
export interface PruneResponse {
  /** Memories in all. */
  pruned: number;
  /** Memories for each reason: expired, unimportant or unused. */
  reasons: Record<string, number>;
  /** The first 20 of them. */
  sample: Memory[];
  /** Only from a dry run. Send it with the real call, to prune no more than was counted. */
  previewToken?: string;
  /** Versions erased for good: 30 days after their expiry, or archive_days after they were pruned. */
  erased: number;
}

/** What left the cache. */
export interface ClearCacheResponse {
  /** Entries removed. */
  cleared: number;
}

/** A new organisation. */
export interface CreateOrgResponse {
  /** Its owner's secret key. It is shown only here. */
  apiKey: string;
  /** The organisation. */
  org: Org;
}

/** Every organisation. */
export interface ListOrgsResponse {
  /** By name. */
  orgs: Org[];
}

/** A finished backup. */
export interface BackupResponse {
  /** The file. */
  path: string;
  /** Its size. */
  sizeBytes: string;
}

/** A finished compaction. */
export interface CompactResponse {
  /** The store's size before. */
  bytesBefore: string;
  /** Its size after. */
  bytesAfter: string;
}

/** What a run taught. */
export interface IngestSessionResponse {
  /**
   * The memories. `metadata.messages` holds the numbers of the messages that each came from. A dry run's have no
   * id.
   */
  memories: Memory[];
  /** How many of them were there already. */
  duplicates: number;
  /** What extracted them: rules, or the name of the operator's model. */
  extractor: string;
  /** Set when the operator's model failed and the rules ran instead: why. */
  fallbackReason: string;
  /** The kinds of credential that were masked. */
  masked: string[];
  /** Statements left out, the least important first, because one run stores at most 1,000. */
  omitted: number;
  /** Messages that held something to read. */
  messagesRead: number;
  /** Memories that an earlier version of the run taught, and that this one withdrew. */
  withdrawn: number;
  /** Set when there is something to know about the run, such as that no message could be read. */
  notice: string;
}

/** A pointer to reference text. */
export interface Vault {
  /** Its id. */
  id: string;
  /** github, gitlab, https, folder, s3, notion or gdrive. */
  kind: string;
  /** Where the text is. */
  reference: string;
  /** The agents that get it. Empty means everyone. */
  agents: string[];
  /** Its heading in a context. */
  label: string;
  /** The address of a self-hosted GitHub or GitLab, of an S3-compatible server, or of a gateway to Notion or Drive. */
  baseUrl: string;
  /** When it was added. */
  createTime?: string;
  /**
   * ready; stale (the last fetch failed, and an earlier copy is served); unavailable (never fetched, or gone or
   * forbidden at the source); or pending (a fetch, or indexing, is under way).
   */
  status: string;
  /** Why the last fetch failed. */
  error: string;
  /** When the cached copy was fetched. */
  fetchTime?: string;
  /** The length of the cached copy. */
  characters: number;
  /** What is missing from the cached copy or damaged in it, such as a folder's notes that were skipped, and why. */
  warnings: string[];
  /** The name of the workspace's member that added it. Empty for a source that is not shared. */
  sharedBy: string;
}

/** One source. */
export interface VaultResponse {
  /** The source. */
  vault: Vault;
}

/** An organisation's sources. */
export interface ListVaultsResponse {
  /** In the order added. */
  vaults: Vault[];
}

/** The start of a source. */
export interface PreviewVaultResponse {
  /** The source, with the outcome of the fetch. */
  vault: Vault;
  /** Its first 2,000 characters. */
  text: string;
}

/** A change to the list of sources. */
export interface VaultEvent {
  /** vaultSourceAdded, vaultSourceRemoved or vaultSourceRetargeted. */
  type: string;
  /** The source as it was then. */
  vault: Vault;
  /** The id of the key that made the change, or `workspace` for one that came from another member. */
  actor: string;
  /** When. */
  time?: string;
}

/** Changes to the list of sources. */
export interface ListVaultEventsResponse {
  /** The latest first. */
  events: VaultEvent[];
  /** Empty on the last page. */
  nextPageToken: string;
}

/** RecallResponse's fields, under the same numbers, and the vaults' counts. */
export interface BuildContextResponse {
  /** The memories, then the `[Reference vaults]` section. */
  payload: string;
  /** The memories in the payload, in its order. */
  memoryIds: string[];
  /** The size of the memories' part. Never more than `budget`. */
  tokens: number;
  /** The same memories, whole, each with its score. */
  memories: Memory[];
  /** Set when no memory is in the payload: nothing_relevant or budget_too_small. */
  emptyReason: string;
  /** Critical memories that did not fit. */
  criticalOmitted: number;
  /** Present when `explain` was set. */
  explanation?: Explanation;
  /** The size of the section. */
  vaultTokens: number;
  /** Sources in the section. */
  vaultsAttached: number;
  /** Entitled sources that are not. */
  vaultsOmitted: number;
}

/** An organisation in a workspace. */
export interface WorkspaceMember {
  /** A fingerprint of its signing key. */
  id: string;
  /** The name that it chose. Two members may have the same. */
  name: string;
  /** viewer, contributor, admin or owner. */
  role: string;
  /** When it was let in. */
  joinTime?: string;
}

/** An invite, without its code. */
export interface WorkspaceInvite {
  /** Its id. */
  id: string;
  /** The role that it gives. */
  role: string;
  /** When it stops working. */
  expireTime?: string;
}

/** A workspace, as one member sees it. */
export interface Workspace {
  /** Its id, which is also its mailbox's on the relay. */
  id: string;
  /** Its name. Empty while joining. */
  name: string;
  /** The relay's URL. */
  relay: string;
  /** joining (no admin's daemon has let the organisation in yet), member or removed. */
  state: string;
  /** The organisation's own id among the members. */
  memberId: string;
  /** The organisation's role in the workspace. */
  role: string;
  /** In the order that they joined. */
  members: WorkspaceMember[];
  /** The invites that are neither used nor expired. */
  invites: WorkspaceInvite[];
  /** How many events this daemon has accepted. */
  events: number;
  /** A digest of those events. Members with the same digest have been shown the same history. */
  digest: string;
  /** Starts at 1, and rises each time that a removal changes the key. */
  keyVersion: number;
  /** Changes made here that the relay does not have yet. */
  unsent: number;
  /** Events that were rejected, by reason: unreadable, forged, forbidden, replayed or gap. */
  rejected: Record<string, number>;
  /** When the daemon last finished an exchange with the relay. Absent if it has not since it started. */
  syncTime?: string;
  /** Why the last exchange failed. */
  error: string;
}

/** A new invite. */
export interface InviteMemberResponse {
  /** The secret to pass to the newcomer. It is not shown again. */
  code: string;
  /** The invite. */
  invite: WorkspaceInvite;
}

/** What leaving gave up. */
export interface LeaveWorkspaceResponse {
  /** The organisation's id among the members. It stays on the others' lists until an admin removes it. */
  memberId: string;
}

/** One memory to store. */
export interface RememberRequest {
  /** The statement, up to 32 KB. Required. */
  content: string;
  /** resolution, command, context, learning (the default), error, decision, handoff or preference. */
  kind?: string | undefined;
  /** 1 to 10, default 5. 10 is critical: every recall that its filters admit includes it. */
  importance?: number | undefined;
  /** The server or agent that it is about. Empty means the whole organisation. */
  agent?: string | undefined;
  /** The project or job that it belongs to. */
  sourceRef?: string | undefined;
  /** The run or conversation that it came from. */
  session?: string | undefined;
  /** Your own pairs. `verification` must be verified or assumed, and is shown in payloads. */
  metadata?: Record<string, string> | undefined;
  /**
   * Supersedes the current memory with the same key, user, agent and source_ref, unless create_time is before that
   * memory's: it then goes into the history.
   */
  key?: string | undefined;
  /** The id of a current memory that this one replaces. */
  supersedes?: string | undefined;
  /** How long from now it lasts. Give this or expire_time. */
  ttl?: `${number}s` | undefined;
  /** When it disappears. */
  expireTime?: string | Date | undefined;
  /** When it was stated. Defaults to now. */
  createTime?: string | Date | undefined;
  /** Makes a retry safe: for a day, the same request with the same id is answered without being done again. */
  requestId?: string | undefined;
  /** The end user that it is about. Only a recall for that user sees it. Empty means that it is shared by all. */
  user?: string | undefined;
}

/** Memories to store together, in order. */
export interface RememberBatchRequest {
  /** Up to 1,000. */
  memories?: readonly RememberRequest[] | undefined;
  /** Makes a retry of the whole batch safe. */
  requestId?: string | undefined;
}

/** A task to find memories for. */
export interface RecallRequest {
  /** The task, a question or a pasted log, up to 64 KB. Required. */
  q: string;
  /** The most tokens that the payload may take. Default 1,500. */
  budget?: number | undefined;
  /** org (the default), agent (only that agent's memories) or knowledge_base (only resolutions). */
  scope?: string | undefined;
  /** Under scope agent, whose memories to search. Otherwise, whose to favour. */
  agent?: string | undefined;
  /** Only this project's memories. */
  sourceRef?: string | undefined;
  /** Only these kinds. */
  kinds?: readonly string[] | undefined;
  /** Only memories written at or after this time. */
  startTime?: string | Date | undefined;
  /** Only memories written before this time. */
  endTime?: string | Date | undefined;
  /** Adds `explanation` to the reply. */
  explain?: boolean | undefined;
  /** Critical memories compete on relevance alone. */
  omitCritical?: boolean | undefined;
  /**
   * The end user that the task is for: sees that user's memories and those of no user. Without it, no user's
   * memories are seen. A key that is bound to a user supplies it.
   */
  user?: string | undefined;
  /** A source_ref or agent filter also admits memories that have none. */
  includeShared?: boolean | undefined;
  /**
   * With `user`: up to this many of the budget's tokens go to that user's most important and recent memories,
   * whatever the question. Default 0.
   */
  profileBudget?: number | undefined;
  /** Only memories that have all of these pairs. */
  metadata?: Record<string, string> | undefined;
  /** The most entries that the payload may hold. */
  limit?: number | undefined;
  /** Only firm matches: none is shown as a `maybe`. */
  strict?: boolean | undefined;
  /** The moment that "yesterday" and the like in `q` count from. Defaults to the daemon's clock. */
  now?: string | Date | undefined;
  /** The IANA time zone of the days that `q` names, such as Europe/Paris. Default UTC. */
  timeZone?: string | undefined;
}

/** Recalls to answer together. */
export interface RecallBatchRequest {
  /** Up to 256. */
  requests?: readonly RecallRequest[] | undefined;
}

/** A project to pick up. */
export interface ResumeHandoffRequest {
  /** The project. Required. */
  sourceRef: string;
  /** The most tokens that the payload may take. Default 1,500. */
  budget?: number | undefined;
  /** Sees this end user's memories and those of no user. Without it, no user's memories are seen. */
  user?: string | undefined;
  /**
   * Up to this many of the budget's tokens go first to standing rules: the preferences of this project or of none,
   * the most important first. Default 0.
   */
  rulesBudget?: number | undefined;
}

/** Names one memory. */
export interface GetRequest {
  /** Its id. */
  id: string;
}

/** Which memories to list. Names match exactly, and a memory must pass every filter that is set. */
export interface ListRequest {
  /** Only this agent's. */
  agent?: string | undefined;
  /** Only this project's. */
  sourceRef?: string | undefined;
  /** Only those that this run stated, first or again. */
  session?: string | undefined;
  /** Only those with this key. */
  key?: string | undefined;
  /** Only these kinds. */
  kinds?: readonly string[] | undefined;
  /** Only those at least this important. */
  minImportance?: number | undefined;
  /** Only those at most this important. */
  maxImportance?: number | undefined;
  /** Only those written at or after this time. */
  startTime?: string | Date | undefined;
  /** Only those written before this time. */
  endTime?: string | Date | undefined;
  /** Only those whose content holds this text, in any case. */
  contains?: string | undefined;
  /** current (the default), superseded or pruned. */
  state?: string | undefined;
  /** Default 100. More than 1,000 counts as 1,000. A page of long memories may be shorter. */
  pageSize?: number | undefined;
  /** The next_page_token of the page before. */
  pageToken?: string | undefined;
  /** Only this end user's. Without it, everyone's. */
  user?: string | undefined;
  /** Only those that have all of these pairs. */
  metadata?: Record<string, string> | undefined;
  /** Only those of no user, or with `user`, that user's and those of no user: what a recall would see. */
  asRecalled?: boolean | undefined;
  /** Adds total_size to the reply. */
  count?: boolean | undefined;
}

/** Names the memory whose versions to list. */
export interface HistoryRequest {
  /** The id of any version. */
  id: string;
  /** Default 100. More than 1,000 counts as 1,000. */
  pageSize?: number | undefined;
  /** The next_page_token of the page before. */
  pageToken?: string | undefined;
}

/** Names the memory whose follow-up links to list. */
export interface ListLinksRequest {
  /** Its id. Only a current memory has links. */
  id: string;
}

/** New values for a memory's fields, which mean what they do in RememberRequest. */
export interface UpdateRequest {
  /** The memory. */
  id: string;
  /**
   * The fields to change. One that is named but absent goes back to its default: that is how to remove an expiry.
   * Without a mask, the fields that are present change.
   */
  updateMask?: string | undefined;
  /** The statement. */
  content?: string | undefined;
  /** Its kind. */
  kind?: string | undefined;
  /** 1 to 10. */
  importance?: number | undefined;
  /** The agent that it is about. */
  agent?: string | undefined;
  /** Its project. */
  sourceRef?: string | undefined;
  /** Its run. */
  session?: string | undefined;
  /** Replaces all of its pairs. */
  metadata?: Record<string, string> | undefined;
  /** Its key. */
  key?: string | undefined;
  /** How long from now it lasts. */
  ttl?: `${number}s` | undefined;
  /** When it disappears. */
  expireTime?: string | Date | undefined;
  /** Makes a retry safe. */
  requestId?: string | undefined;
  /** The end user that it is about. Its history moves with it. */
  user?: string | undefined;
  /** The memory's update_time as you read it. If it has changed since, the call fails with FAILED_PRECONDITION. */
  expectedUpdateTime?: string | Date | undefined;
}

/** Two stored memories of one user, or of none. */
export interface SupersedeRequest {
  /** The current memory that is to stand. */
  id: string;
  /** The memory that it replaces. Required. */
  supersedes: string;
}

/** Memories that kept their user in source_ref. */
export interface AssignUserRequest {
  /** The source_ref that they have. Required. */
  sourceRef: string;
  /** The user that they get. Required. */
  user: string;
}

/** Names the memory to remove. */
export interface ForgetRequest {
  /** Its id. */
  id: string;
  /** Makes a retry safe. */
  requestId?: string | undefined;
  /** The memory's update_time as you read it. If it has changed since, the call fails with FAILED_PRECONDITION. */
  expectedUpdateTime?: string | Date | undefined;
  /** Counts, and removes nothing. */
  dryRun?: boolean | undefined;
}

/** Which memories to remove. The filters are ListRequest's. At least one must be set, and none may be empty. */
export interface ForgetManyRequest {
  /** Only this agent's. */
  agent?: string | undefined;
  /** Only this project's. */
  sourceRef?: string | undefined;
  /** Only those that this run stated, first or again. */
  session?: string | undefined;
  /** Only those with this key. */
  key?: string | undefined;
  /** Only these kinds. */
  kinds?: readonly string[] | undefined;
  /** Only those at least this important. */
  minImportance?: number | undefined;
  /** Only those at most this important. */
  maxImportance?: number | undefined;
  /** Only those written at or after this time. */
  startTime?: string | Date | undefined;
  /** Only those written before this time. */
  endTime?: string | Date | undefined;
  /** Only those whose content holds this text, in any case. */
  contains?: string | undefined;
  /** Counts, and removes nothing. */
  dryRun?: boolean | undefined;
  /** Makes a retry safe. */
  requestId?: string | undefined;
  /** Only this end user's. Without it, everyone's. */
  user?: string | undefined;
  /** Only those that have all of these pairs. */
  metadata?: Record<string, string> | undefined;
  /** From a dry run with the same filters. Removes only what that counted, and has not changed since. */
  previewToken?: string | undefined;
}

/** Names the pruned memory to bring back. */
export interface RestoreRequest {
  /** Its id. */
  id: string;
}

/** A page of an export. */
export interface ExportRequest {
  /** Default 100. More than 1,000 counts as 1,000. */
  pageSize?: number | undefined;
  /** The next_page_token of the page before. */
  pageToken?: string | undefined;
  /** Only this end user's. Without it, everyone's. */
  user?: string | undefined;
  /** Only those that have all of these pairs. */
  metadata?: Record<string, string> | undefined;
}

/** A stored statement. */
export interface MemoryInput {
  /** A UUID. */
  id?: string | undefined;
  /** The statement, with credentials masked. */
  content?: string | undefined;
  /** resolution, command, context, learning, error, decision, handoff or preference. */
  kind?: string | undefined;
  /** 1 to 10. 10 is critical. */
  importance?: number | undefined;
  /** The server or agent that it is about. Empty means the whole organisation. */
  agent?: string | undefined;
  /** The project or job that it belongs to. */
  sourceRef?: string | undefined;
  /** The run or conversation that it came from. */
  session?: string | undefined;
  /** The writer's own pairs. `verification` is verified or assumed. */
  metadata?: Record<string, string> | undefined;
  /** A later write with the same key, user, agent and source_ref supersedes it. */
  key?: string | undefined;
  /** When it was first stated. */
  createTime?: string | Date | undefined;
  /**
   * When it was last stated: create_time, until a duplicate or a change of content moves it on. Payloads show this
   * date, and time ranges test it.
   */
  writeTime?: string | Date | undefined;
  /** When it disappears. Absent means never. */
  expireTime?: string | Date | undefined;
  /** current, superseded or pruned; or forgotten, in the reply to a retried write whose memory has gone since. */
  state?: string | undefined;
  /** The id of the version that replaced it. */
  supersededBy?: string | undefined;
  /** Shared by all versions of one memory. */
  historyId?: string | undefined;
  /** When it was pruned, or expired. */
  pruneTime?: string | Date | undefined;
  /** Why it was pruned: expired, unimportant or unused. */
  pruneReason?: string | undefined;
  /** Only in a recall, its rank score; or in a list of links, the link's strength. Scores compare within one reply. */
  score?: number | undefined;
  /** Only in the reply to Update: the kinds of credential that were masked. */
  masked?: readonly string[] | undefined;
  /** The end user that it is about. Empty means that it is shared by all. */
  user?: string | undefined;
  /**
   * The id of the key that wrote this version. Read-only. Import records the key that imports, unless an admin
   * imports an export.
   */
  writtenBy?: string | undefined;
  /** When any of its fields last changed. Give it as expected_update_time to change only what you have read. */
  updateTime?: string | Date | undefined;
  /** Only in a recall: it is close to the question, but no firm match. */
  maybe?: boolean | undefined;
  /** Only in a recall: the id of the earlier memory that it may update, and comes after. Its label says `later`. */
  follows?: string | undefined;
}

/** Memories from an export or another system. */
export interface ImportRequest {
  /**
   * Up to 1,000. Only `content` is required. One whose statement is there already is skipped. One whose id is
   * there updates that memory, unless that has changed since. Of two with the same key, user, agent and
   * source_ref, the one with the later write_time is current.
   */
  memories?: readonly MemoryInput[] | undefined;
  /** Checks them, and stores nothing. */
  dryRun?: boolean | undefined;
  /** Makes a retry safe. */
  requestId?: string | undefined;
}

export type GetStatusRequest = Record<string, never>;

export type GetStatsRequest = Record<string, never>;

/** A key to make. */
export interface CreateKeyRequest {
  /** viewer, contributor, admin or owner. Required. */
  role: string;
  /** What it is for. */
  name?: string | undefined;
  /**
   * Binds it to an end user: it writes, changes and forgets only under that user, and reads nothing of other
   * users.
   */
  user?: string | undefined;
  /** Binds it to an agent: it writes, changes and forgets only under that agent. */
  agent?: string | undefined;
  /** Binds it to a project: it writes, changes and forgets only under that source_ref. */
  sourceRef?: string | undefined;
  /** The highest importance that it may write, change or forget. Absent means any. */
  maxImportance?: number | undefined;
  /** How long from now it works. Give this or expire_time. Absent means until it is revoked. */
  ttl?: `${number}s` | undefined;
  /** When it stops working. */
  expireTime?: string | Date | undefined;
}

export type ListKeysRequest = Record<string, never>;

/** Names the key to end. */
export interface RevokeKeyRequest {
  /** Its id. */
  id: string;
}

/** A page of the audit log. */
export interface ListAuditEventsRequest {
  /** Default 100. More than 1,000 counts as 1,000. */
  pageSize?: number | undefined;
  /** The next_page_token of the page before. */
  pageToken?: string | undefined;
  /** Only events with this action. */
  action?: string | undefined;
  /** Only what this key did. */
  keyId?: string | undefined;
}

export type GetSettingsRequest = Record<string, never>;

/** What an organisation prunes. A memory is used when it is written, imported, restored or recalled. */
export interface OrgSettingsInput {
  /** Memories below this importance are pruned. Default 1, so none are. */
  minImportance?: number | undefined;
  /** Days that a memory of importance 1-3 may go unused. Default 90; 0 means for ever. */
  lowDays?: number | undefined;
  /** The same for importance 4-6. Default 365. */
  mediumDays?: number | undefined;
  /** The same for importance 7-9. Default 1,826. */
  highDays?: number | undefined;
  /** Days after which a memory that was pruned as unused or unimportant is erased. Default 0, which means never. */
  archiveDays?: number | undefined;
}

/** A pruning pass. */
export interface PruneRequest {
  /** Reports, and prunes nothing. */
  dryRun?: boolean | undefined;
  /** From a dry run. Prunes only what that counted, and is still due. */
  previewToken?: string | undefined;
}

export type ClearCacheRequest = Record<string, never>;

/** An organisation to make. */
export interface CreateOrgRequest {
  /** Up to 64 letters, digits, dots, hyphens and underscores. Required. */
  name: string;
  /** Memories that it may write in a month. */
  monthlyAllowance?: number | undefined;
}

/** Names the organisation that needs a key. */
export interface CreateOwnerKeyRequest {
  /** The organisation. */
  name: string;
}

export type ListOrgsRequest = Record<string, never>;

/** A new allowance. */
export interface SetAllowanceRequest {
  /** The organisation. */
  name: string;
  /** Memories that it may write in a month. Absent removes the allowance. */
  monthlyAllowance?: number | undefined;
}

/** Names the organisation to remove. */
export interface DeleteOrgRequest {
  /** Its name. */
  name: string;
}

/** Where a backup goes. */
export interface BackupRequest {
  /** An absolute path on the daemon's machine, outside the data directory. It must not exist. */
  path?: string | undefined;
}

export type CompactRequest = Record<string, never>;

/** A run to learn from. */
export interface IngestSessionRequest {
  /** The run's name. Send a longer version under the same one. By default it is made from the run's start. */
  session?: string | undefined;
  /** The server or agent that the run was about. */
  agent?: string | undefined;
  /** The project or job that it belongs to. */
  sourceRef?: string | undefined;
  /** Chat messages, a framework's saved messages, or the lines of a coding agent's log. Up to 20 MB. */
  messages?: readonly object[] | undefined;
  /** Shows what would be stored, and stores nothing. */
  dryRun?: boolean | undefined;
  /** The end user that the run was with. What it teaches is stored under that user. */
  user?: string | undefined;
  /** The directory that the run worked in. Paths under it are stored relative to it. */
  workingDirectory?: string | undefined;
  /** For a run with no `user`: preferences are stored under this user, and all else that it teaches is shared. */
  speaker?: string | undefined;
}

/** A source to add. */
export interface AddVaultRequest {
  /** github, gitlab, https, folder, s3, notion or gdrive. Required. */
  kind: string;
  /**
   * github: owner/repo/path[@branch]. gitlab: group/project:path[@branch]. Either: a file's browser URL. https: a
   * URL. folder: a directory under a root that the operator allowed. s3: bucket/key or bucket/prefix/. notion: a
   * page's id or URL. gdrive: a document's or folder's id or URL. Required.
   */
  reference: string;
  /** The agents that get it. Empty means everyone. */
  agents?: readonly string[] | undefined;
  /** Its heading in a context. By default it is made from the reference. */
  label?: string | undefined;
  /** The address of a self-hosted GitHub or GitLab, of an S3-compatible server, or of a gateway to Notion or Drive. */
  baseUrl?: string | undefined;
  /** Keeps it out of the organisation's workspace. A folder is never shared. */
  local?: boolean | undefined;
}

export type ListVaultsRequest = Record<string, never>;

/** Names the source to fetch. */
export interface PreviewVaultRequest {
  /** Its id. */
  id: string;
}

/** New targets for a source. */
export interface RetargetVaultRequest {
  /** Its id. */
  id: string;
  /** The agents that get it. Empty means everyone. */
  agents?: readonly string[] | undefined;
}

/** Names the source to remove. */
export interface RemoveVaultRequest {
  /** Its id. */
  id: string;
}

/** A page of events. */
export interface ListVaultEventsRequest {
  /** Default 100. More than 1,000 counts as 1,000. */
  pageSize?: number | undefined;
  /** The next_page_token of the page before. */
  pageToken?: string | undefined;
}

/** RecallRequest's fields, under the same numbers, and vault_budget. */
export interface BuildContextRequest {
  /** The task, a question or a pasted log, up to 64 KB. Required. */
  q: string;
  /** The most tokens that the memories may take. Default 1,500. */
  budget?: number | undefined;
  /** org (the default), agent or knowledge_base. */
  scope?: string | undefined;
  /** The agent that asks. It also gets the sources targeted at it. */
  agent?: string | undefined;
  /** Only this project's memories. */
  sourceRef?: string | undefined;
  /** Only these kinds. */
  kinds?: readonly string[] | undefined;
  /** Only memories written at or after this time. */
  startTime?: string | Date | undefined;
  /** Only memories written before this time. */
  endTime?: string | Date | undefined;
  /** Adds `explanation` to the reply. */
  explain?: boolean | undefined;
  /** Critical memories compete on relevance alone. */
  omitCritical?: boolean | undefined;
  /**
   * The end user that the task is for: sees that user's memories and those of no user. Without it, no user's
   * memories are seen. A key that is bound to a user supplies it.
   */
  user?: string | undefined;
  /** A source_ref or agent filter also admits memories that have none. */
  includeShared?: boolean | undefined;
  /**
   * With `user`: up to this many of the budget's tokens go to that user's most important and recent memories,
   * whatever the question. Default 0.
   */
  profileBudget?: number | undefined;
  /** Only memories that have all of these pairs. */
  metadata?: Record<string, string> | undefined;
  /** The most entries that the payload may hold. */
  limit?: number | undefined;
  /** Only firm matches: none is shown as a `maybe`. */
  strict?: boolean | undefined;
  /** The moment that "yesterday" and the like in `q` count from. Defaults to the daemon's clock. */
  now?: string | Date | undefined;
  /** The IANA time zone of the days that `q` names, such as Europe/Paris. Default UTC. */
  timeZone?: string | undefined;
  /** Fills the section with the passages most relevant to `q`, from all entitled sources, within this many tokens. */
  vaultBudget?: number | undefined;
}

/** A workspace to start. */
export interface CreateWorkspaceRequest {
  /** Its name. Required. */
  name: string;
  /** The relay's URL. The address rule for vaults applies. Required. */
  relay: string;
  /** The contents of the relay's relay.key. Sent to the relay once, and not stored. Required. */
  relayKey: string;
  /** What the other members see this one as. By default the organisation's name. */
  memberName?: string | undefined;
  /** Also shares the sources that the organisation already has, but for folders. */
  shareExisting?: boolean | undefined;
}

/** An invite to answer. */
export interface JoinWorkspaceRequest {
  /** The invite's code. Required. */
  code: string;
  /** What the other members see this one as. By default the organisation's name. */
  memberName?: string | undefined;
  /** Also shares the sources that the organisation already has, but for folders. */
  shareExisting?: boolean | undefined;
}

export type GetWorkspaceRequest = Record<string, never>;

export type SyncWorkspaceRequest = Record<string, never>;

/** An invite to make. */
export interface InviteMemberRequest {
  /** viewer, contributor, admin or owner. Not above the caller's key, nor the organisation's role. Required. */
  role: string;
  /** How long it works. Default 7 days, at most 30. */
  ttl?: `${number}s` | undefined;
}

/** Names the member to remove. */
export interface RemoveMemberRequest {
  /** A member's id, its name if no other has that name, or an invite's id. */
  member: string;
}

export type LeaveWorkspaceRequest = Record<string, never>;

/** One method for each of hived's operations. */
export abstract class Operations {
  protected abstract call<Reply>(route: Route, request: object, options: CallOptions | undefined): Promise<Reply>;

  /** Stores one memory. The reply comes when it is durable and recallable. Role: contributor. */
  remember(request: RememberRequest, options?: CallOptions): Promise<RememberResponse> {
    const route: Route = { name: "Remember", method: "POST", path: "/v1/remember", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /** Stores up to 1,000 memories: all of them or none. Role: contributor. */
  rememberBatch(request: RememberBatchRequest = {}, options?: CallOptions): Promise<RememberBatchResponse> {
    const route: Route = { name: "RememberBatch", method: "POST", path: "/v1/remember:batch", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /** Returns the memories that bear on a task, as text for a prompt, or nothing. Role: viewer. */
  recall(request: RecallRequest, options?: CallOptions): Promise<RecallResponse> {
    const route: Route = { name: "Recall", method: "POST", path: "/v1/recall", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Answers up to 256 recalls in one call. Role: viewer. */
  recallBatch(request: RecallBatchRequest = {}, options?: CallOptions): Promise<RecallBatchResponse> {
    const route: Route = { name: "RecallBatch", method: "POST", path: "/v1/recall:batch", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Returns a project's last handoff, then its most recently written other memories, oldest first. Role: viewer. */
  resumeHandoff(request: ResumeHandoffRequest, options?: CallOptions): Promise<RecallResponse> {
    const route: Route = { name: "ResumeHandoff", method: "POST", path: "/v1/handoffs:resume", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Returns one memory: current, superseded or pruned. One that has expired is only in the list of pruned ones.
   * Role: viewer.
   */
  get(request: GetRequest, options?: CallOptions): Promise<Memory> {
    const route: Route = { name: "Get", method: "GET", path: "/v1/memories/{id}", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Changes fields of a current memory. It keeps its id. When the content changes, the old goes into its history.
   * Role: contributor.
   */
  update(request: UpdateRequest, options?: CallOptions): Promise<Memory> {
    const route: Route = { name: "Update", method: "PATCH", path: "/v1/memories/{id}", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /** Removes a memory and the versions that it replaced. Role: contributor. */
  forget(request: ForgetRequest, options?: CallOptions): Promise<ForgetResponse> {
    const route: Route = { name: "Forget", method: "DELETE", path: "/v1/memories/{id}", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /**
   * Lists memories a page at a time, the last stored first. Writes between pages repeat and skip nothing. Role:
   * viewer.
   */
  list(request: ListRequest = {}, options?: CallOptions): Promise<ListResponse> {
    const route: Route = { name: "List", method: "GET", path: "/v1/memories", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Lists the versions of a memory: the one that stands, then the others, the last stated first. Role: viewer. */
  history(request: HistoryRequest, options?: CallOptions): Promise<ListResponse> {
    const route: Route = { name: "History", method: "GET", path: "/v1/memories/{id}/history", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Lists the memories that one may update, and those that may update it. Supersede confirms such a link. Role:
   * viewer.
   */
  listLinks(request: ListLinksRequest, options?: CallOptions): Promise<ListLinksResponse> {
    const route: Route = { name: "ListLinks", method: "GET", path: "/v1/memories/{id}/links", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Makes one stored memory replace another, which goes into its history. Returns the one that stands. Role:
   * contributor.
   */
  supersede(request: SupersedeRequest, options?: CallOptions): Promise<Memory> {
    const route: Route = { name: "Supersede", method: "POST", path: "/v1/memories/{id}/supersede", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Moves the memories that have a source_ref and no user to a user, in every state, and clears that source_ref.
   * Role: admin.
   */
  assignUser(request: AssignUserRequest, options?: CallOptions): Promise<AssignUserResponse> {
    const route: Route = { name: "AssignUser", method: "POST", path: "/v1/memories:assignUser", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Removes every memory that matches, superseded and pruned ones too, with the versions that each replaced. Role:
   * contributor.
   */
  forgetMany(request: ForgetManyRequest = {}, options?: CallOptions): Promise<ForgetResponse> {
    const route: Route = { name: "ForgetMany", method: "POST", path: "/v1/memories:forget", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /** Makes a pruned memory current again. An expiry that has passed is removed. Role: contributor. */
  restore(request: RestoreRequest, options?: CallOptions): Promise<Memory> {
    const route: Route = { name: "Restore", method: "POST", path: "/v1/memories/{id}/restore", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Lists memories in every state but expired, as they stood at the first page, in the form that Import takes.
   * Role: viewer.
   */
  export(request: ExportRequest = {}, options?: CallOptions): Promise<ListResponse> {
    const route: Route = { name: "Export", method: "GET", path: "/v1/memories:export", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Stores up to 1,000 memories with their ids, times and history: all of them or none. Role: contributor. */
  import(request: ImportRequest = {}, options?: CallOptions): Promise<ImportResponse> {
    const route: Route = { name: "Import", method: "POST", path: "/v1/memories:import", repeat: "withRequestId" };
    return this.call(route, request, options);
  }

  /** Says who the caller is, and what the daemon runs on. Role: viewer. */
  getStatus(request: GetStatusRequest = {}, options?: CallOptions): Promise<Status> {
    const route: Route = { name: "GetStatus", method: "GET", path: "/v1/status", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Counts what the caller's organisation holds. Role: viewer. */
  getStats(request: GetStatsRequest = {}, options?: CallOptions): Promise<Stats> {
    const route: Route = { name: "GetStats", method: "GET", path: "/v1/stats", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Makes a key for the caller's organisation, of the caller's role or a lower one. Role: admin. */
  createKey(request: CreateKeyRequest, options?: CallOptions): Promise<CreateKeyResponse> {
    const route: Route = { name: "CreateKey", method: "POST", path: "/v1/keys", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Lists the organisation's keys, without their secrets. Role: admin. */
  listKeys(request: ListKeysRequest = {}, options?: CallOptions): Promise<ListKeysResponse> {
    const route: Route = { name: "ListKeys", method: "GET", path: "/v1/keys", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Ends a key at once. An organisation's last owner key without an expiry cannot be revoked. Role: admin. */
  revokeKey(request: RevokeKeyRequest, options?: CallOptions): Promise<Key> {
    const route: Route = { name: "RevokeKey", method: "DELETE", path: "/v1/keys/{id}", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Lists who forgot, updated, imported or pruned memories, or changed keys and settings, the latest first. Role:
   * admin.
   */
  listAuditEvents(request: ListAuditEventsRequest = {}, options?: CallOptions): Promise<ListAuditEventsResponse> {
    const route: Route = { name: "ListAuditEvents", method: "GET", path: "/v1/audit", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Returns the organisation's pruning settings. Role: viewer. */
  getSettings(request: GetSettingsRequest = {}, options?: CallOptions): Promise<OrgSettings> {
    const route: Route = { name: "GetSettings", method: "GET", path: "/v1/settings", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Changes the settings that are present, and returns them all. Role: admin. */
  updateSettings(request: OrgSettingsInput = {}, options?: CallOptions): Promise<OrgSettings> {
    const route: Route = { name: "UpdateSettings", method: "PATCH", path: "/v1/settings", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Prunes the organisation's expired, unimportant and unused memories now. Role: admin. */
  prune(request: PruneRequest = {}, options?: CallOptions): Promise<PruneResponse> {
    const route: Route = { name: "Prune", method: "POST", path: "/v1/memories:prune", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Empties the organisation's part of the embedding cache. Role: admin. */
  clearCache(request: ClearCacheRequest = {}, options?: CallOptions): Promise<ClearCacheResponse> {
    const route: Route = { name: "ClearCache", method: "POST", path: "/v1/cache:clear", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Makes an organisation and its first owner key. Role: operator. */
  createOrg(request: CreateOrgRequest, options?: CallOptions): Promise<CreateOrgResponse> {
    const route: Route = { name: "CreateOrg", method: "POST", path: "/v1/orgs", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Lists every organisation. Role: operator. */
  listOrgs(request: ListOrgsRequest = {}, options?: CallOptions): Promise<ListOrgsResponse> {
    const route: Route = { name: "ListOrgs", method: "GET", path: "/v1/orgs", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Makes another owner key for an organisation that has lost its own. The organisation's audit log shows it.
   * Role: operator.
   */
  createOwnerKey(request: CreateOwnerKeyRequest, options?: CallOptions): Promise<CreateKeyResponse> {
    const route: Route = { name: "CreateOwnerKey", method: "POST", path: "/v1/orgs/{name}/keys", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Sets or removes an organisation's monthly write allowance. Role: operator. */
  setAllowance(request: SetAllowanceRequest, options?: CallOptions): Promise<Org> {
    const route: Route = { name: "SetAllowance", method: "POST", path: "/v1/orgs/{name}/allowance", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Removes an organisation with its keys and memories. An owner may remove its own, the operator any but
   * `default`. Role: owner.
   */
  deleteOrg(request: DeleteOrgRequest, options?: CallOptions): Promise<Org> {
    const route: Route = { name: "DeleteOrg", method: "DELETE", path: "/v1/orgs/{name}", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Writes a consistent copy of the store to a new file on the daemon's machine, while serving. Role: operator. */
  backup(request: BackupRequest = {}, options?: CallOptions): Promise<BackupResponse> {
    const route: Route = { name: "Backup", method: "POST", path: "/v1/store:backup", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Rewrites the store, so that forgotten text is in no file of the data directory. Role: operator. */
  compact(request: CompactRequest = {}, options?: CallOptions): Promise<CompactResponse> {
    const route: Route = { name: "Compact", method: "POST", path: "/v1/store:compact", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Extracts a few short memories from a run's messages and stores them. Sending a run again adds no duplicates.
   * Role: contributor.
   */
  ingestSession(request: IngestSessionRequest = {}, options?: CallOptions): Promise<IngestSessionResponse> {
    const route: Route = { name: "IngestSession", method: "POST", path: "/v1/sessions:ingest", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Adds a source, and waits a limited time for its first fetch. Role: contributor. */
  addVault(request: AddVaultRequest, options?: CallOptions): Promise<VaultResponse> {
    const route: Route = { name: "AddVault", method: "POST", path: "/v1/vaults", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Lists the organisation's sources in the order added. Role: viewer. */
  listVaults(request: ListVaultsRequest = {}, options?: CallOptions): Promise<ListVaultsResponse> {
    const route: Route = { name: "ListVaults", method: "GET", path: "/v1/vaults", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Fetches a source again and returns its first 2,000 characters. Role: viewer. */
  previewVault(request: PreviewVaultRequest, options?: CallOptions): Promise<PreviewVaultResponse> {
    const route: Route = { name: "PreviewVault", method: "POST", path: "/v1/vaults/{id}/preview", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Changes which agents get a source. Role: contributor. */
  retargetVault(request: RetargetVaultRequest, options?: CallOptions): Promise<VaultResponse> {
    const route: Route = { name: "RetargetVault", method: "PATCH", path: "/v1/vaults/{id}", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Removes a source and its cached text. Role: contributor. */
  removeVault(request: RemoveVaultRequest, options?: CallOptions): Promise<VaultResponse> {
    const route: Route = { name: "RemoveVault", method: "DELETE", path: "/v1/vaults/{id}", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Lists the changes to the organisation's sources, the latest first. Role: viewer. */
  listVaultEvents(request: ListVaultEventsRequest = {}, options?: CallOptions): Promise<ListVaultEventsResponse> {
    const route: Route = { name: "ListVaultEvents", method: "GET", path: "/v1/vaults:events", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Recalls, and adds a `[Reference vaults]` section from the sources that the agent is entitled to. Role: viewer. */
  buildContext(request: BuildContextRequest, options?: CallOptions): Promise<BuildContextResponse> {
    const route: Route = { name: "BuildContext", method: "POST", path: "/v1/context", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Starts a workspace on a relay, with the organisation as its owner. Role: admin. */
  createWorkspace(request: CreateWorkspaceRequest, options?: CallOptions): Promise<Workspace> {
    const route: Route = { name: "CreateWorkspace", method: "POST", path: "/v1/workspace", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Describes the workspace as this daemon last saw it, without calling the relay. Role: viewer. */
  getWorkspace(request: GetWorkspaceRequest = {}, options?: CallOptions): Promise<Workspace> {
    const route: Route = { name: "GetWorkspace", method: "GET", path: "/v1/workspace", repeat: "safe" };
    return this.call(route, request, options);
  }

  /**
   * Erases the organisation's keys to the workspace, and keeps the shared sources as its own. Needs no relay.
   * Role: admin.
   */
  leaveWorkspace(request: LeaveWorkspaceRequest = {}, options?: CallOptions): Promise<LeaveWorkspaceResponse> {
    const route: Route = { name: "LeaveWorkspace", method: "DELETE", path: "/v1/workspace", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Answers an invite, and waits a limited time for an admin's daemon to let the organisation in. Role: admin. */
  joinWorkspace(request: JoinWorkspaceRequest, options?: CallOptions): Promise<Workspace> {
    const route: Route = { name: "JoinWorkspace", method: "POST", path: "/v1/workspace:join", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /** Exchanges changes with the relay now. The daemon also does so by itself. Role: viewer. */
  syncWorkspace(request: SyncWorkspaceRequest = {}, options?: CallOptions): Promise<Workspace> {
    const route: Route = { name: "SyncWorkspace", method: "POST", path: "/v1/workspace:sync", repeat: "safe" };
    return this.call(route, request, options);
  }

  /** Makes a code that lets one organisation join. Role: admin. */
  inviteMember(request: InviteMemberRequest, options?: CallOptions): Promise<InviteMemberResponse> {
    const route: Route = { name: "InviteMember", method: "POST", path: "/v1/workspace/invites", repeat: "unsafe" };
    return this.call(route, request, options);
  }

  /**
   * Removes a member, which changes the workspace's key and cancels every open invite. Or cancels one invite.
   * Role: admin.
   */
  removeMember(request: RemoveMemberRequest, options?: CallOptions): Promise<Workspace> {
    const route: Route = { name: "RemoveMember", method: "DELETE", path: "/v1/workspace/members/{member}", repeat: "unsafe" };
    return this.call(route, request, options);
  }
}
