import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hived.domain.masking import MARKER, holds_credential, mask, mask_pair
from tests.masking import generator

# Tokens are put together here, so that no scanner takes this file for a leak.
NOISE = "a1B2c3D4e5F6g7H8i9J0" * 5
KEY_BODY = f"MIIEow{NOISE[:58]}\n{NOISE[:64]}\nQ2c="
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))

TOKENS = [
    ("aws_key", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("github_token", "ghp_" + NOISE[:36]),
    ("github_token", "ghp_" + "a" * 36),
    ("github_token", "github_pat_" + NOISE[:22] + "_" + NOISE[:59]),
    ("gitlab_token", "glpat-" + NOISE[:20]),
    ("slack_token", "xoxb-" + "1234567890-1234567890-" + NOISE[:24]),
    ("slack_token", "https://hooks.slack.com/services/" + "T0001/B0001/" + NOISE[:24]),
    ("stripe_key", "sk_live_" + NOISE[:99]),
    ("jwt", "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0." + NOISE[:43]),
    ("google_key", "AIza" + NOISE[:35]),
    ("api_key", "sk-ant-api03-" + NOISE[:40] + "_-" + NOISE[:40]),
    ("api_key", "sk-" + NOISE[:48]),
    ("api_key", "hf_" + NOISE[:34]),
    ("api_key", "newco-live-" + NOISE[:32]),
    ("api_key", "0123456789abcdef" * 2 + "-us14"),
    ("api_key", "123456789:AA" + NOISE[:33]),
    ("api_key", "M" + NOISE[:23] + "." + NOISE[:6] + "." + NOISE[:27]),
    ("api_key", "pypi-" + "AgEIcHlwaS5vcmc" + NOISE[:70]),
    ("api_key", "SG." + NOISE[:22] + "." + NOISE[:43]),
]

# Each holds {} where the secret goes.
PLACES = [
    ("postgres://app:{}@db/x", "hunter2"),
    ("postgres://app:{}@db:5432/x and mail ops@example.com", "p@ss:w0rd"),
    ("amqp://app:{}@mq", "ab/cd+ef"),
    ("redis://:{}@cache:6379", "swordfish"),
    ("mysql://root:{}@db", "password"),
    ("app:{}@tcp(db:3306)/x", "hunter2"),
    ("curl -H 'Authorization: Bearer {}' https://api", "abc123def456"),
    ("Authorization: Basic {}", "dXNlcjpwYXNz"),
    ('{{"Authorization": "Bearer {}"}}', NOISE[:30]),
    ("X-Api-Key: {}", "0123456789abcdef0123456789abcdef"),
    ("Cookie: session={}", "abc123; theme=dark"),
    ("PGPASSWORD={} psql -h db", "swordfish"),
    ("export DB_PASSWORD='{}'", "correct horse battery"),
    ("POSTGRES_PASSWORD={}", "my_secret_password"),
    ("DB_PASS={} ./run", "a&b;c9!"),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY"),
    ("mysqldump --password={} app", "swordfish"),
    ("tool --password {} --verbose", "hunter2"),
    ("mysql -u root -p{} app", "swordfish"),
    ("sshpass -p {} ssh web-01", "swordfish"),
    ("redis-cli -h cache -a {} ping", "swordfish"),
    ("curl -s -u admin:{} https://ci", "swordfish"),
    ("db:\n  password: {}\n  port: 5432", "swordfish"),
    ("- name: DB_PASSWORD\n  value: {}\n", "swordfish"),
    ('{{"password": "{}", "user": "app"}}', "swordfish"),
    ('{{\\"password\\": \\"{}\\"}}', "swordfish"),
    ("Server=db;Password={};Database=app", "hunter2"),
    ("https://api/x?access_token={}&page=2", "abc123def456"),
    ("ALTER USER app WITH PASSWORD '{}';", "swordfish"),
    ("<password>{}</password>", "swordfish"),
    ("The admin password is {}.", "hunter2"),
    ("The admin password is {}.", "swordfish"),
    ("mail.password=${{MAIL_PASSWORD:{}}}", "swordfish"),
    ("TOKEN={} ./run", NOISE * 30),
    ("Café: set password={}.", "пароль123"),
    (f"{BEGIN}\n{{}}\n{END}\nand then", KEY_BODY),
    (f"{BEGIN}{{}}{END}", "\\n" + KEY_BODY.replace("\n", "\\n") + "\\n"),
    (f"{BEGIN}\n{{}} and the rest was cut", KEY_BODY[:100]),
]

HARMLESS = [
    'FATAL: password authentication failed for user "app"',
    "Access denied for user 'root'@'localhost' (using password: YES)",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, sha256:" + "ab12" * 16,
    "request 550e8400-e29b-41d4-a716-446655440000 failed",
    "The key is in /etc/ssl/private/web-01.key; PWD=/home/app",
    "PGPASSWORD=$DB_PASSWORD psql; TOKEN=${CI_TOKEN}; SECRET=$(cat /run/secrets/db)",
    "password: {{ vault_db_password }}",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://app:${DB_PASSWORD}@db/x or postgres://app:<password>@db/x or postgres://app:****@db/x",
    "Authorization: Bearer $TOKEN, Authorization: Bearer <token>, authorization: Bearer KEY",
    "API_KEY=your-api-key PASSWORD_FILE=/run/secrets/db password=/run/secrets/db",
    "connect(user=user, password=password); token = lexer.next_token(); password = os.environ['PW']",
    "def login(password: str, token: Optional[str] = None)",
    "Use the --password flag, or docker login --password-stdin",
    "mysql -u root -p app; mkdir -p /srv; docker run -u 1000:1000 -p 80:80 app",
    "http://web-01:8080/users/a@example.com and git@github.com:org/repo.git and ssh://git@host:22/x",
    "Unexpected token: identifier; max_tokens=4096; the password is expired",
    f"The file must start with {BEGIN} and end with {END}",
    "task-runner-deployment-7d9f8b6c5d-x2x9z, sk-learn-is-not-the-package-name",
]


@pytest.mark.parametrize(("kind", "token"), TOKENS)
def test_a_token_is_masked_whole(kind, token):
    assert mask(f"Deploy with {token}, then restart.") == (f"Deploy with {MARKER}, then restart.", (kind,))


@pytest.mark.parametrize(("place", "secret"), PLACES)
def test_only_the_secret_is_masked(place, secret):
    masked, kinds = mask(place.format(secret))
    assert masked == place.format(MARKER)
    assert len(kinds) == 1
    assert mask(masked) == (masked, ())


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_left_alone(text):
    assert mask(text) == (text, ())


def test_each_kind_is_named_once():
    assert mask("postgres://a:one1@x postgres://b:two2@y PGPASSWORD=three")[1] == ("url_password", "password")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("password", "hunter2", MARKER),
        ("db_password", 'two "odd"\nlines', MARKER),
        ("apiKey", "abc123def456", MARKER),
        ("Authorization", "Bearer abc123def456", MARKER),
        ("dsn", "postgres://app:hunter2@db/x", f"postgres://app:{MARKER}@db/x"),
        ("password", "$DB_PASSWORD", "$DB_PASSWORD"),
        ("password", MARKER, MARKER),
        ("password_file", "/run/secrets/db", "/run/secrets/db"),
        ("verification", "verified", "verified"),
    ],
)
def test_a_name_gives_its_value_away(name, value, expected):
    masked, kinds = mask_pair(name, value)
    assert (masked, bool(kinds)) == (expected, expected != value)


PIECES = st.sampled_from(
    [*"=:@/\"' \n\\;&.$[]é\0", "password", "TOKEN", "://", "hunter2", "mysql -p", "Bearer ", BEGIN, END, NOISE, MARKER]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES, max_size=14).map("".join))
def test_masking_twice_changes_nothing_more(text):
    masked, kinds = mask(text)
    assert bool(kinds) == (masked != text)
    assert mask(masked) == (masked, ())


def test_a_lone_surrogate_is_only_text():
    assert mask("\ud800 PGPASSWORD=swordfish \udc00")[0] == f"\ud800 PGPASSWORD={MARKER} \udc00"


def test_generated_secrets_are_masked():
    tried, missed = generator.misses(generator.forms(generator.SECRETS), each=10)
    assert len(missed) < tried / 100, missed


def test_no_random_password_in_a_setting_is_stored():
    rng = random.Random(0)
    passwords = [generator.random_password(rng, string.punctuation) for _ in range(2_000)]
    assert [password for password in passwords if password in mask(f"DB_PASSWORD={password}")[0]] == []


def test_text_that_only_speaks_of_secrets_is_left_alone():
    assert [text for text in generator.forms(generator.HARMLESS) if mask(text)[1]] == []


@pytest.mark.parametrize("value", [20270104, 1.5, None, True, [], {"min": 12}, 'a"b\\c', "a\nb"])
def test_json_stays_json(value):
    document = json.dumps({"password": value, "token": value, "user": "app"})
    for masked in (mask(document)[0], json.loads(mask(json.dumps(document))[0])):
        read = json.loads(masked)
        assert read["user"] == "app"
        assert read["password"] == (MARKER if type(value) in (int, str) else value)


def test_a_password_is_also_masked_where_it_is_used_again():
    assert mask("PGPASSWORD=Zq8fLw2kTp failed.\nRetyping Zq8fLw2kTp worked.")[0].count(MARKER) == 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vault/secret:db-07", False),
        ("session-token:5e1c77ab", False),
        ("password:reset-flow2", False),
        ("billing-" + NOISE[:32], False),
        ("ghp_" + NOISE[:36], True),
        ("postgres://app:hunter2@db/x", True),
    ],
)
def test_a_name_is_a_credential_only_if_it_can_be_nothing_else(name, expected):
    assert holds_credential(name) == expected
