import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from bayesift.errors import InputError
from bayesift.naive_bayes import TextNB, TokenVectorizer
from bayesift.naive_bayes._texts.items import hashes_of, occurrences

TEXTS = ["明天下午开会", "agenda for the meeting", "球队赢了比赛", "the team won the match", ""]
LABELS = ["work", "work", "sport", "sport", "work"]
NEW = ["開會的 agenda", "比赛 match tomorrow", "zzz"]


def test_is_a_multinomial_on_the_transformers_columns():
    peer = make_pipeline(TokenVectorizer(), MultinomialNB(alpha=0.5)).fit(TEXTS, LABELS)
    model = TextNB(alpha=0.5).fit(TEXTS, LABELS)
    assert_allclose(model.predict_proba(NEW), peer.predict_proba(NEW))
    assert model.predict(NEW[:2]).tolist() == ["work", "sport"]
    assert_allclose(model.predict_proba([""]), [model.class_prior_])


def test_the_columns_are_the_filters_tokens():
    vectorizer = pickle.loads(pickle.dumps(TokenVectorizer().fit(TEXTS)))
    names = vectorizer.get_feature_names_out()
    rows = vectorizer.transform(TEXTS).toarray()
    assert rows.sum(axis=1).tolist() == [*(len(hashes_of(text)) for text in TEXTS[:-1]), 0]
    assert len(set(names)) == len(names)
    spellings = [name.partition("  #")[0] for name in names[rows[0] == 1]]
    assert sorted(spellings) == sorted(
        {x.token: x.spelling for x in occurrences(TEXTS[0])[::-1]}.values()
    )
    common = TokenVectorizer(min_df=2).fit_transform(TEXTS)
    assert 0 < common.shape[1] < len(names)
    assert common.sum(axis=0).min() >= 2


def test_works_under_a_search_and_before_other_models(table):
    texts, y = table.X["note"], table.y
    assert GridSearchCV(TextNB(), {"alpha": [0.1, 1]}).fit(texts, y).best_score_ > 0.6
    pipeline = make_pipeline(TokenVectorizer(), LogisticRegression())
    assert cross_val_score(pipeline, texts, y).mean() > 0.6


@pytest.mark.parametrize("form", [tuple, iter, np.array, pd.Series, pl.Series, pd.DataFrame])
def test_takes_any_column_of_texts(form):
    expected = TextNB().fit(TEXTS, LABELS).predict_proba(NEW)
    assert_allclose(TextNB().fit(form(TEXTS), LABELS).predict_proba(form(NEW)), expected)


@pytest.mark.parametrize(("X", "message"), [("one text", "in a list"), ([b"raw"], "type bytes")])
def test_refuses_what_is_not_texts(X, message):
    with pytest.raises(InputError, match=message):
        TextNB().fit(TEXTS, LABELS).predict(X)


def test_min_df_may_be_a_share_of_the_texts():
    texts = ["red fox", "red hen", "old red hen", "cat"]
    by_share, by_count = (TokenVectorizer(min_df=x).fit(texts).tokens_.tolist() for x in (0.5, 2))
    assert by_share == by_count and "hen" in by_share and "fox" not in by_share
    for bad in (0, 1.5, -0.1, "2"):
        with pytest.raises(InputError, match="min_df must be"):
            TokenVectorizer(min_df=bad).fit(texts)
