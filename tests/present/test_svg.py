import base64
import re
from xml.etree import ElementTree

import pytest

import gainwood as gw
from tests.present.samples import awkward, chain, grown, new_rows


def nodes_of(markup):
    return {int(each.get("data-node")): each for each in ElementTree.fromstring(markup).findall(".//*[@data-node]")}


def test_stubs_account_for_every_folded_leaf():
    model = chain(5000)
    drawn = nodes_of(markup := model.to_svg())
    folded = [int(count.replace(",", "")) for count in re.findall(r">\+ ([\d,]+) leaves<", markup)]
    leaves = sum(model.tree.node(number).is_leaf for number in drawn)
    assert (leaves + len(folded), leaves + sum(folded)) == (32, model.tree.n_leaves)
    assert model.to_svg(max_leaves=None).count("data-node") == model.tree.n_nodes


def test_a_highlighted_path_is_unfolded_and_the_rest_fades():
    model = grown(0, "cart", "label")
    explanation = model.explain(new_rows(0, 1)[0])
    for highlight in (explanation, explanation.leaf):
        drawn = nodes_of(model.to_svg(max_depth=1, highlight=highlight))
        assert {number for number, each in drawn.items() if not each.get("opacity")} == set(explanation.nodes)
    with pytest.raises(gw.InputError, match="another tree"):
        grown(1, "cart", "label").to_svg(highlight=explanation)


def test_users_text_stays_text():
    root = ElementTree.fromstring(awkward().to_svg())
    assert {each.tag.partition("}")[2] for each in root.iter()} <= {"svg", "title", "defs", "g", "rect", "path", "text"}
    assert "</script><img src=x>" in root.itertext()


def test_a_notebook_gets_the_picture_and_the_score():
    page = awkward()._repr_html_()
    assert len(nodes_of(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))) == 8
    assert "Held-out accuracy" in page
    assert "<script" not in page
