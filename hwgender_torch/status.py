"""What became of a page: `OK`, or why it has no features or no score."""

OK = "ok"
BLANK = "blank"
TOO_LITTLE_INK = "too little ink"
SIDEWAYS = "on its side"
NOT_HANDWRITING = "not handwriting"
UPSIDE_DOWN = "upside down"
UNFAMILIAR = "unlike the training pages"
TOO_LITTLE_TEXT = "too little text"
UNLABELLED = "unlabelled"
SEEN_PAGE = "seen page"
SEEN_WRITER = "seen writer"

_TURN = "Turn them upright."
# What a user can do about the pages with a status.
ADVICE = {
    SIDEWAYS: _TURN,
    UPSIDE_DOWN: _TURN,
    TOO_LITTLE_TEXT: "They hold under half the writing of the model's shortest training pages. "
    "Give longer samples, or train on samples as short as these.",
    UNFAMILIAR: "Their script, pen or scanner differs from all that the model has seen, so a class "
    "would be a guess. Train on labelled pages like these, or measure the model on some with "
    "evaluate. familiar_only=false gives a class regardless.",
}
