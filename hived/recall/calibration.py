"""Puts any model's cosines on the scale that recall's constants were chosen for, with no help from the user.

Models differ in where unrelated technical texts fall (near 0.05 for MiniLM, near 0.75 for E5), in how widely they
scatter, and in how far above them an answer lies. All three are measured on a few model-written texts, and a straight
line maps them onto MiniLM's.
"""

from math import sqrt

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
# What all-MiniLM-L6-v2 gives for them. Noise is a cosine on the high side for unrelated texts.
_REFERENCE_NOISE = 0.135  # Between a question and a statement.
_REFERENCE_STATEMENT_NOISE = 0.158  # Between two statements.
_REFERENCE_SCATTER = 0.082  # The standard deviation of unrelated cosines.
_REFERENCE_BOUNDARY = 0.267  # Halfway between the noise and a weak answer, which is where the gate must decide.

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
    cosines = encoder.encode(_QUESTIONS, "question") @ statements.T
    noise, answers = _noise(cosines), cosines.diagonal()
    ceiling = float(np.vecdot(encoder.encode(_STATEMENTS, "question"), statements).mean())
    if ceiling <= noise:
        raise StartupError(f"{encoder.name} cannot tell related texts from unrelated. Give a sentence-embedding model.")
    # One slope would match MiniLM's range, from the noise up to a text against itself, and another its scatter. A model
    # that scatters widely for its range gets a line between the two, so that shared words count for more.
    by_range, by_scatter = (1 - _REFERENCE_NOISE) / (ceiling - noise), _REFERENCE_SCATTER / _unrelated(cosines).std()
    slope = sqrt(by_range * by_scatter)
    boundary = (noise + float(answers.mean() - answers.std())) / 2
    one, other = zip(*_UNRELATED, strict=True)
    foreign = float(np.median(np.vecdot(encoder.encode(one, "question"), encoder.encode(other, "passage"))))
    return Calibration(
        slope,
        offset=_REFERENCE_BOUNDARY - slope * boundary,
        likeness_slope=(1 - _REFERENCE_STATEMENT_NOISE) / (1 - _noise(statements @ statements.T)),
        reads_other_scripts=_REFERENCE_NOISE + by_range * (foreign - noise) < _CONFUSED,
    )


def _unrelated(cosines: Floats) -> Floats:
    return cosines[~np.eye(len(cosines), dtype=np.bool_)]


def _noise(cosines: Floats) -> float:
    unrelated = _unrelated(cosines)
    return float(unrelated.mean() + unrelated.std())
