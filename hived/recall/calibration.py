"""Puts any model's cosines on the scale that recall's constants were chosen for, with no help from the user.

Models differ in where unrelated technical texts fall (near 0.05 for MiniLM, near 0.75 for e5), and in what a text
scores against itself as a question. Both are measured on a few model-written texts, and a straight line maps them onto
MiniLM's.
"""

import numpy as np

from hived.domain.errors import StartupError
from hived.embedding.encoder import Encoder
from hived.index.kernel import Floats
from hived.index.relevance import Calibration

# Each question is answered by the statement in its place, and by no other.
_QUESTIONS = (
    "The database has run out of connections",
    "how do I renew the site's certificate?",
    "Pods keep getting killed for using too much memory",
    "delete log files older than a month",
    "undo my last commit but keep the changes",
    "Our emails land in the spam folder",
    "The date picker is off by one day",
    "Which currency are invoices issued in?",
    "The training loss turns into NaN",
    "The iPhone app crashes when it starts",
    "Who has to approve time off?",
    "The printer on the second floor is jammed",
    "Images load slowly on the home page",
    "Users are logged out after five minutes",
    "The spreadsheet shows strange characters",
    "linker says undefined reference to pthread_create",
)
_STATEMENTS = (
    "Raised max_connections to 400 and put PgBouncer in front of PostgreSQL.",
    "Run certbot renew, then reload the web server so that it picks up the new TLS certificate.",
    "The container was OOMKilled until its memory limit went from 256Mi to 1Gi.",
    "find /var/log -name '*.log' -mtime +30 -delete removes old logs.",
    "git reset --soft HEAD~1 takes back a commit and leaves its work staged.",
    "Mail was marked as junk because the SPF and DKIM records were missing.",
    "The calendar widget parsed dates as UTC midnight; it now uses the local time zone.",
    "Customers are billed in euros, with VAT added at checkout.",
    "Lowering the learning rate and clipping gradients stopped the model from diverging.",
    "The iOS build failed at launch because a camera permission string was missing.",
    "Holiday requests go to your line manager at least two weeks ahead.",
    "Open the rear tray of the office printer and pull out the stuck paper.",
    "Converting the hero pictures to WebP and lazy loading them halved the page's load time.",
    "The session cookie expired early; its lifetime is now eight hours.",
    "Save the CSV export as UTF-8 with a byte order mark so that Excel reads accents.",
    "Add -pthread to the gcc flags when building threaded C programs.",
)
# The noise of all-MiniLM-L6-v2 on them: between a question and a statement, and between two statements.
_REFERENCE_NOISE, _REFERENCE_STATEMENT_NOISE = 0.135, 0.158

# A model that finds these pairs alike sees only their script.
_UNRELATED = (
    ("数据库连接超时了", "我们周末去公园散步"),
    ("証明書の期限が切れました", "猫が好きです"),
    ("서버가 응답하지 않습니다", "오늘 날씨가 좋네요"),
    ("Сервер не отвечает", "Мы любим свежий хлеб"),
    ("الخادم لا يستجيب", "أحب القهوة في الصباح"),
)
_CONFUSED = 0.3


def calibrate(encoder: Encoder) -> Calibration:
    statements = encoder.encode(_STATEMENTS, "passage")
    noise = _noise(encoder.encode(_QUESTIONS, "question") @ statements.T)
    ceiling = float(np.vecdot(encoder.encode(_STATEMENTS, "question"), statements).mean())
    if ceiling <= noise:
        raise StartupError(f"{encoder.name} cannot tell related texts from unrelated. Give a sentence-embedding model.")
    slope = (1 - _REFERENCE_NOISE) / (ceiling - noise)
    scale = Calibration(
        slope, 1 - slope * ceiling, (1 - _REFERENCE_STATEMENT_NOISE) / (1 - _noise(statements @ statements.T))
    )
    one, other = zip(*_UNRELATED, strict=True)
    foreign = np.vecdot(encoder.encode(one, "question"), encoder.encode(other, "passage"))
    return scale._replace(reads_other_scripts=bool(np.median(scale.similarity(foreign)) < _CONFUSED))


def _noise(cosines: Floats) -> float:
    """A cosine on the high side for texts that are unrelated."""
    unrelated = cosines[~np.eye(len(cosines), dtype=np.bool_)]
    return float(unrelated.mean() + unrelated.std())
