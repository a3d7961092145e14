"""What the operator chooses. Each setting is a flag, or an environment variable that starts CLEARLINE_."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AnyHttpUrl, Field, IPvAnyAddress, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Texts = Annotated[list[str], NoDecode]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CLEARLINE_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    host: str = Field("127.0.0.1", description="Address to listen on")
    port: int = Field(8000, ge=1, le=65535, description="Port to listen on")
    workers: int = Field(1, ge=1, le=256, description="Processes; each uses one core and has its own limits")
    load: Texts = Field([], description="NAME=PATH: a model file that clients may choose by name; repeatable")
    large_model: str = Field(
        "", description="A CTC model's hub name or folder, to dictate and give second opinions"
    )
    log_level: Literal["info", "warning", "error"] = Field("info", description="Least level to log")

    api_key: Texts = Field([], repr=False, description="A key that clients must give; repeatable")
    allow_unauthenticated: bool = Field(False, description="Listen beyond loopback with no key")
    allow_origin: Texts = Field([], description="Another origin whose pages may call us; repeatable")
    tls_cert: Path | None = Field(None, description="PEM certificate chain, to serve HTTPS and WSS")
    tls_key: Path | None = Field(None, description="PEM private key, unless the certificate file holds it")

    sip_port: int | None = Field(
        None, ge=1, le=65535, description="Port for MRCPv2; one more for each worker"
    )
    sip_allow: Texts = Field([], description="A network that may call over SIP, if not loopback; repeatable")
    sip_address: IPvAnyAddress | None = Field(None, description="Our address for SIP callers, behind a NAT")
    grammar_origin: Texts = Field([], description="An origin that MRCP grammars may come from; repeatable")

    twilio_token: str | None = Field(
        None, repr=False, description="Twilio's auth token, to check /twilio's callers"
    )
    twilio_url: str | None = Field(
        None,
        pattern=r"^wss?://[^/\s]+(/\S*)?$",
        description="The wss:// address that Twilio dials, if a proxy changes it",
    )
    webhook: AnyHttpUrl | None = Field(None, repr=False, description="Where Twilio calls' finals are POSTed")
    webhook_secret: str | None = Field(
        None, repr=False, description="Signs them; else the token or the first key does"
    )

    max_calls: int = Field(300, ge=1, description="Calls at once")
    max_udp_ports: int = Field(300, ge=0, description="RTP ports open at once; 0 turns UDP off")
    first_udp_port: int = Field(20000, ge=1024, le=65534, description="Where the range of RTP ports starts")
    max_uploads: int = Field(32, ge=1, description="Upload requests at once")
    max_upload_mb: float = Field(100, gt=0, description="Size of one upload request")
    max_files: int = Field(2000, ge=1, description="Files in one upload request")
    max_audio_seconds: float = Field(3600, gt=0, description="Length of one uploaded file, decoded")
    max_request_seconds: float = Field(36000, gt=0, description="Length of all the files in one request")
    max_message_kb: int = Field(5120, ge=16, description="Size of one WebSocket or MRCP message")
    idle_seconds: float = Field(300, gt=0, description="How long a call may be idle, or a body take")
    drain_seconds: int = Field(120, ge=0, description="How long calls may go on after SIGTERM")

    @field_validator("load", "api_key", "allow_origin", "sip_allow", "grammar_origin", mode="before")
    @classmethod
    def _split_at_commas(cls, value: str | list[str]) -> list[str]:
        text = value if isinstance(value, str) else ",".join(value)
        items = [item.strip() for item in text.split(",") if item.strip()]
        if value and not items:
            raise ValueError("the value is blank")
        return items

    @field_validator("load")
    @classmethod
    def _check_models(cls, models: list[str]) -> list[str]:
        for model in models:
            if not re.fullmatch(r"[\w.-]+=.+", model):
                raise ValueError(f"{model!r} is not NAME=PATH")
        return models

    @field_validator("api_key")
    @classmethod
    def _check_keys(cls, keys: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[!-~]+", key) for key in keys):
            raise ValueError("a key must be printable ASCII with no spaces, so that it fits in a header")
        return keys

    @field_validator("sip_allow")
    @classmethod
    def _check_networks(cls, networks: list[str]) -> list[str]:
        return [str(ip_network(network, strict=False)) for network in networks]

    @field_validator("allow_origin", "grammar_origin")
    @classmethod
    def _check_origins(cls, origins: list[str]) -> list[str]:
        origins = [origin.lower().removesuffix("/") for origin in origins]
        for origin in origins:
            if not re.fullmatch(r"https?://[^/*\s]+", origin):
                raise ValueError(f"{origin!r} is not an origin such as https://app.example.com")
        return origins

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if not (is_loopback(self.host) or self.api_key or self.allow_unauthenticated):
            raise ValueError(
                f"listening on {self.host!r} opens the server to other machines: "
                "give --api-key, or --allow-unauthenticated"
            )
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        if self.sip_port and self.sip_ports[-1] > 65535:
            raise ValueError("--sip-port leaves no room for one port to each worker")
        return self

    def admits_sip(self, host: str) -> bool:
        if not self.sip_allow:
            return is_loopback(host)
        return any(ip_address(host) in ip_network(network) for network in self.sip_allow)

    @property
    def sip_ports(self) -> range:
        return range(self.sip_port, self.sip_port + self.workers) if self.sip_port else range(0)

    @property
    def signing_secret(self) -> str | None:
        return self.webhook_secret or self.twilio_token or next(iter(self.api_key), None)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls_cert else 'http'}://{host}:{self.port}"

    @property
    def udp_ports(self) -> range:
        """Even ports only, as senders aim RTCP at the next one. The workers share the range."""
        first = self.first_udp_port + self.first_udp_port % 2
        return range(first, min(first + 2 * self.max_udp_ports * self.workers, 65536), 2)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
