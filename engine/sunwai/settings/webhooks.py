"""Settings of the webhooks."""

import base64
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from sunwai.events import Severity
from sunwai.settings.section import Secret, SecretUrl, Section

MIN_WEBHOOK_KEY_BYTES = 24

StoredType = Literal[
    "call.started",
    "call.updated",
    "utterance",
    "alert",
    "alert.updated",
    "assist",
    "summary",
    "call.ended",
]


class WebhookSettings(Section):
    """One receiver. Its `url` is a secret because Slack's is. An empty filter lets all through."""

    url: SecretUrl
    secret: Secret | None = None
    format: Literal["json", "slack"] = "json"
    types: tuple[StoredType, ...] = Field(("alert",), min_length=1)
    kinds: tuple[str, ...] = ()
    min_severity: Severity = "low"
    queues: tuple[str, ...] = ()
    timeout_seconds: float = Field(10, gt=0, le=60)
    proxy: SecretUrl | None = None

    @property
    def key(self) -> bytes:
        secret = self.secret.get_secret_value() if self.secret else ""
        return base64.b64decode(secret.removeprefix("whsec_"), validate=True)

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        if self.secret is None and self.format == "slack":
            return self
        try:
            usable = len(self.key) >= MIN_WEBHOOK_KEY_BYTES
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(
                f"needs a secret of {MIN_WEBHOOK_KEY_BYTES} bytes or more in base64; "
                "make one with `openssl rand -base64 32`"
            )
        return self


Webhooks = dict[Annotated[str, StringConstraints(pattern=r"^[\w-]{1,60}$")], WebhookSettings]
