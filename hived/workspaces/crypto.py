"""Every cryptographic construction that workspaces use, on raw bytes. Safe from any thread.

Ed25519 signs, ChaCha20-Poly1305 encrypts under a shared key, HPKE (RFC 9180) encrypts for one member, and HMAC-SHA256
derives. Every secret is 32 random bytes. What checks or decrypts raises `ValueError` for anything that is not genuine.
"""

import hashlib
import hmac
import secrets

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

SIGNATURE_BYTES = 64
_NONCE_BYTES = 12
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


def new_secret() -> bytes:
    return secrets.token_bytes(32)


def derive(secret: bytes, purpose: str, detail: bytes = b"") -> bytes:
    return hmac.digest(secret, f"hived workspace 1 {purpose}\0".encode() + detail, "sha256")


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def signing_key(secret: bytes) -> bytes:
    """The public key that checks what `secret` signs."""
    return _signer(secret).public_key().public_bytes_raw()


def sign(secret: bytes, message: bytes) -> bytes:
    return _signer(secret).sign(message)


def verify(public: bytes, signature: bytes, message: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except InvalidSignature:
        raise ValueError("bad signature") from None


def encrypt(key: bytes, message: bytes, context: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + ChaCha20Poly1305(key).encrypt(nonce, message, context)


def decrypt(key: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return ChaCha20Poly1305(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context)
    except InvalidTag:
        raise ValueError("bad ciphertext") from None


def sealing_key(secret: bytes) -> bytes:
    """The public key that seals what only `secret` unseals."""
    return _unsealer(secret).public_key().public_bytes_raw()


def seal(public: bytes, message: bytes, context: bytes) -> bytes:
    return _HPKE.encrypt(message, X25519PublicKey.from_public_bytes(public), context)


def unseal(secret: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return _HPKE.decrypt(sealed, _unsealer(secret), context)
    except InvalidTag:
        raise ValueError("bad ciphertext") from None


def _signer(secret: bytes) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(derive(secret, "sign"))


def _unsealer(secret: bytes) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(derive(secret, "unseal"))
