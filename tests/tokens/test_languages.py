"""The sentences are model-written."""

import pytest

from bayesift.mail.extract import Extract
from bayesift.tokens import Tokenizer
from bayesift.tokens.languages import ANY_LATIN, NO_LANGUAGE, OTHER_LATIN, all_languages

FOOTER = "This message is only for the people that it was sent to. If you are not one, tell us."


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("English", "Meet me at la Casa de Pepe on Friday, and bring the slides"),
        ("German", "Kannst du mir bitte bis morgen die Folien schicken?"),
        ("Spanish", "Mañana te llevo los datos que pediste para la reunión"),
        ("Portuguese", "Amanhã eu levo os dados que você pediu para a reunião"),
        ("Italian", "Domani ti porto i dati della riunione che hai chiesto"),
        ("French", "Je vous envoie demain les chiffres pour la réunion"),
        ("Dutch", "Ik stuur je morgen de cijfers voor het overleg"),
        ("Chinese", f"明天上午十点在三楼会议室讨论下个季度的预算，请各位准时参加。{FOOTER}"),
        ("Japanese", "明日の会議の資料を送ります"),
        ("Korean", "내일 회의 자료를 보내 드립니다"),
        ("Cyrillic", "Завтра пришлю данные для совещания"),
        (ANY_LATIN, "ok lah"),
        (OTHER_LATIN, " ".join(f"ž{a}{b}ė" for a in "bcdfghj" for b in "klmnprs")),
        (NO_LANGUAGE, "👍 123"),
    ],
)
def test_a_texts_language_is_told(language, text):
    assert Tokenizer().scan(Extract("", text)).language == language
    assert language in (*all_languages(), ANY_LATIN, NO_LANGUAGE)
