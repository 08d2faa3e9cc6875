import gzip
import hashlib
import zipfile

import pytest

from icdseq import IcdseqError
from icdseq.corpora.terminologies import official
from icdseq.preprocessing.reference import reference_entries

TABLE = """code,type,ssr,psy,short,long
A01,3,N,3,TYPHOIDES,Typhoïdes inventées
Q87,3,N,3,AUTRES SYND.,Autres syndromes inventés
A20,3,N,3,PESTE INV.,Peste inventée
A219,0,N,0,"TULAR., SAI","Tularémie (bien) inventée, sans précision"
A2190,0,N,0,NATIONAL,Titre national
I10,0,N,0,HTA,Hypertension inventée
I219,0,N,0,HTA,Infarctus inventé
"""


@pytest.fixture
def cached_wheel(tmp_path, monkeypatch):
    path = tmp_path / "icdseq/invented-1.0.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("edsnlp/resources/cim10.csv.gz", gzip.compress(TABLE.encode()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    wheel = official.Wheel("invented==1.0", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(official, "EDSNLP", wheel)
    return path


def test_titles_are_reworded_under_terminal_codes_and_yield_to_the_lexicon(cached_wheel):
    entries = {line.text: line.codes for line, _ in reference_entries("fr", with_titles=True)}
    assert entries["Peste inventée"] == ("A209",)
    assert entries["Tularémie inventée"] == entries["Tularémie bien inventée"] == ("A219",)
    assert entries["HTA"] == ("I10",)
    assert not {"Titre national", "Autres syndromes inventés", "Typhoïdes inventées"} & entries.keys()


def test_a_changed_wheel_is_refused(cached_wheel):
    cached_wheel.write_bytes(cached_wheel.read_bytes() + b"x")
    with pytest.raises(IcdseqError, match="checksum"):
        official.titles("fr")
