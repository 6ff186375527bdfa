"""The daemon's settings. Each is a flag of `hived serve` and a `HIVED_*` variable, and its description is the help."""

import re
import sys
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hived.local_daemon import is_loopback
from hived.locations import DEFAULT_GRPC, DEFAULT_HTTP, default_data_dir

MIB = 1 << 20
MAX_MESSAGE_BYTES = 40 * MIB

# With an @ anywhere else, libpq would take part of a password for the host or database, and quote it in an error.
_POSTGRESQL_URL = re.compile(r"postgres(ql)?://([^@/?]*@)?[^@]*")

# A flag that repeats; its variable holds the values with commas between.
Repeated = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda v: [item.strip() for item in v.split(",") if item.strip()] if isinstance(v, str) else v),
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HIVED_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=default_data_dir, description="Where the store and owner.key live.")
    store: SecretStr | None = Field(
        default=None,
        description="postgresql://...: a database that replicas share, in place of the DuckDB file. Other users can "
        "read a command line, so give a URL with a password as HIVED_STORE.",
    )
    change_model: bool = Field(
        default=False, description="With --store: embed every memory again if --model is not the store's model."
    )
    compact_daily: bool = Field(
        default=True, description="Compact within a day of a forget. Without it, only `hived compact` erases the text."
    )
    grpc: str = Field(default=DEFAULT_GRPC, description="HOST:PORT for gRPC. Port 0 takes a free one.")
    http: str = Field(default=DEFAULT_HTTP, description="HOST:PORT for REST, MCP, the console, health and metrics.")
    tls_cert: Path | None = Field(default=None, description="A PEM certificate chain. Turns TLS on for both ports.")
    tls_key: Path | None = Field(default=None, description="The certificate's PEM private key.")
    trusted_network: bool = Field(
        default=False, description="Allow a bind beyond loopback without TLS: a proxy or private network protects it."
    )

    model: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="The embedding model: a hub name or a folder. If it is not given, a store keeps its own.",
    )
    device: Literal["auto", "cuda", "cpu"] = Field(default="auto", description="auto takes the GPU when one works.")
    tokenizer: str = Field(
        default="openai-community/gpt2", description="What counts a budget's tokens: a hub name or a tokenizer.json."
    )
    graph_dir: Path = Field(
        default_factory=lambda: Path.home() / ".cache/hived", description="Where built model graphs are cached."
    )
    workers: int | None = Field(
        default=None,
        ge=1,
        le=256,
        description="Processes that answer recalls. By default one for a sidecar on a CPU, and more for a GPU or a "
        "daemon that listens beyond loopback.",
    )
    threads: int | None = Field(default=None, ge=1, description="Threads that embed. By default, one a core.")
    cache_mib: int = Field(default=64, ge=0, description="The size of the embedding cache.")
    working_set_mib: int = Field(
        default=4096, ge=1, description="How much of the indexes a process maps. Past it, the least recently used go."
    )

    extractor_url: str | None = Field(
        default=None, description="An OpenAI-compatible base URL whose model extracts memories from runs."
    )
    extractor_model: str | None = Field(default=None, description="That model's name.")
    extractor_api_key: SecretStr | None = Field(default=None, description="That endpoint's key.")
    extractor_timeout_s: float = Field(default=60, gt=0, description="How long one request to it may take.")

    vault_allow_host: Repeated = Field(
        default=[], description="HOST[:PORT] that vaults may fetch from though it is private, also over plain HTTP."
    )
    vault_root: Repeated = Field(default=[], description="ORG=DIR: that organisation may add folders under DIR.")
    vault_tokens: SecretStr | None = Field(
        default=None, description="Tokens for private vaults: ORG@HOST[:PORT]=TOKEN, with commas between."
    )
    vault_s3_keys: SecretStr | None = Field(
        default=None, description="Keys for S3 vaults: ORG@HOST[:PORT]=KEY_ID:SECRET, with commas between."
    )
    vault_google_keys: SecretStr | None = Field(
        default=None, description="Service accounts for Google Drive vaults: ORG=KEY_FILE, with commas between."
    )

    log_level: Literal["debug", "info", "warning", "error"] = Field(default="info", description="The least to log.")

    def worker_count(self, device: str, cores: int) -> int:
        """A worker takes about 200 MiB. On a CPU the model is most of a recall, and one worker embeds on four cores."""
        if self.workers or sys.platform != "linux":
            return self.workers or 1
        if device == "cuda":
            return min(max(cores - 2, 1), 16)
        return 1 if is_loopback(self.grpc) else min(max(cores // 4, 1), 16)

    def model_for(self, stores_model: str) -> str:
        """The model to load for a store whose vectors are from `stores_model`, which is empty for a new store."""
        return self.model if "model" in self.model_fields_set or not stores_model else stores_model

    @field_validator("grpc", "http")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        split_address(address)
        return address

    @field_validator("workers")
    @classmethod
    def _can_share_a_port(cls, workers: int | None) -> int | None:
        if workers and workers > 1 and sys.platform != "linux":
            raise ValueError("only Linux spreads a port's connections over several processes. Leave it out.")
        return workers

    @field_validator("store")
    @classmethod
    def _is_a_postgresql_url(cls, store: SecretStr | None) -> SecretStr | None:
        if store and not _POSTGRESQL_URL.fullmatch(store.get_secret_value()):
            raise ValueError(
                "expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE. Percent-encode any @, / or ? in the password."
            )
        return store

    @model_validator(mode="after")
    def _keys_never_travel_in_the_clear(self) -> Self:
        for address in (self.grpc, self.http):
            check_exposure(address, self.tls_cert, self.tls_key, self.trusted_network)
        return self


def check_exposure(address: str, tls_cert: Path | None, tls_key: Path | None, trusted_network: bool) -> None:
    if (tls_cert is None) != (tls_key is None):
        raise ValueError("TLS needs both --tls-cert and --tls-key.")
    split_address(address)
    if not (is_loopback(address) or tls_cert or trusted_network):
        raise ValueError(
            f"{address} is beyond loopback, so keys would cross the network in the clear. Give --tls-cert and "
            "--tls-key, or --trusted-network if a proxy or private network protects it."
        )


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"expected HOST:PORT, such as {DEFAULT_GRPC}; got {address!r}.")
    return host.strip("[]"), int(port)
