"""The words that headings are made of, by what they mean, in English, French, Hungarian, Italian and Spanish."""

import re
import unicodedata
from functools import lru_cache

# Without accents. A stem of four letters or more takes the _ENDINGS too.
_WORDS = {
    "cause": "caus cod ok oka okok okai halalok todesursache diagnos diagnosis diagnostic diagnozis diag dx",
    "text": "text testo szoveg literal verbatim",
    "condition": "condition condizion condicion disease illness maladi malatti enfermedad betegseg pathology "
    "cond pathologi patologi affection afeccion",
    "state": "etat stato stati estado allapot morbid morbos patologic proces",
    "wording": "libell description descrizion descripcion megnevezes leiras term termin sentence",
    "immediate": "immediat inmediat direct directly directement dirett direttamente terminal final kozvetlen "
    "kozvetlenul",
    "intermediate": "antecedent intermedi intermediate intermediair intervening intervinient due consequence "
    "consecutive consecutif dovut debid conseguenza consecuencia complication complicanz complicazion complicacion "
    "elozmeny megelozo kozbenso kozbulso koztes kivalto szovodmeny",
    "originating": "initial inizial inicial underlying originating origin originari basic fundamental fondamental alap "
    "alapjaul alapveto kiindulo kiindulasi",
    "contributing": "contributing contributory contributiv contributif contribuyent contribuent comorbid comorbidit "
    "comorbidity comorbidities comorbilit comorbilidad concaus hozzajarulo",
    "other": "other autr altr otra otras otro otros egyeb associ associee associated associat asociad concomitant "
    "concomitante kisero tars",
    "line": "line ligne riga rigo sor zeile",
    "part": "part partie resz teil section sezione",
    "icd": "icd cim bno cie cid",
    "code": "code codic codig kod kodok kodja",
    "interval": "int interval intervall duration duree durata duracion delai idotartam idokoz onset",
    "certificate": "certificat certificad cert case scheda bizonyitvany",
    "id": "id identifier identifiant identificativ identificador azonosit",
    "number": "number num numero no nr n szam szama sorszam",
    "year": "year annee anno ano ev eve jahr",
    "sex": "sex sexe sexo sesso gender genre genere genero nem neme geschlecht",
    "age": "age aged eta edad idade kor kora eletkor korcsoport alter",
    "years": "years yrs ans annees anni anos eves evben",
    "months": "month mois mesi meses honap honapban",
    "weeks": "week semaines settimane semanas",
    "days": "day days jour giorni dias nap napban",
    "hours": "hour heures ore horas ora oraban",
    "minutes": "minutes minuti minutos perc",
    "unit": "unit unidad egyseg mertekegyseg type tipo tipus",
    "date": "date data fecha datum ido ideje idopont idopontja",
    "birth": "birth born naissance naiss ne nee nascita nato nata nacimiento szuletes szuletett szul",
    "death": "death died dec deces decede mort decesso muerte defuncion fallecimiento halal halalozas halalhoz halalt",
    "manner": "manner manera maniera mod modja mode modo intent intention intencionalidad",
    "circumstances": "circumstance circonstance circostanz circunstancia modalit korulmeny korulmenyei",
    "injury": "injury blessure traumatisme trauma lesion serules accident incidente baleset",
    "how": "how comment come como hogyan describe",
    "pregnancy": "pregnancy pregnant grossesse enceinte gravidanza terhesseg embarazo embarazada",
    "lang": "lang language langue lingua nyelv idioma sprache",
    "relative": "mother father parent spouse informant certifier physician gestation gestational gestationnel mere "
    "pere conjoint declarant medecin madre padre coniuge conyuge gestazional gestacional anya apa hazastars mae",
    "filler": "a b c d e i ii o y of the to or and as at in by de du des la le les en au ou et di del della dei al el "
    "los las az es vagy ennek vezeto szolgalo okozo deceased decedent defunt fallecid difunt elhunyt patient paziente "
    "paciente person record dossier significant significativ significatif rilevant free libre libero brut raw "
    "reported coded occurred completed revolu",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_ENDINGS = ("", "s", "e", "a", "o", "i", "es", "as", "os", "ek", "ok")
_SHORT_FOR = {"dob": "date birth", "dod": "date death", "ucod": "underlying code", "dt": "date"}
_ORDINALS = ("first premiere prima primera elso", "second deuxieme seconda segunda masodik", "third troisieme terza")
_SHORT_FOR |= {word: str(number) for number, words in enumerate(_ORDINALS, 1) for word in words.split()}
_LABELLED = ("cause", "text", "condition", "line", "part", "code", "icd", "interval")
_LABEL = re.compile(r"(ii|i)?([a-e])?")
# Their letters are no line's.
_NO_WORD = re.compile(
    r"\b(?:à\b|[dl]['’]|e\.g\b|i\.e\b)|['’]s\b|\(s\)|(?<=é)\(e\)|(?:(?<=\d)(?:[eè]re?|[eè]me|st|nd|rd|th)|(?<=[2-9])e)\b"
)
MARKS = "()[]:.,;/-"


def meaning(word: str) -> str:
    """Empty for a word that is not known."""
    stems = (word.removesuffix(end) for end in _ENDINGS if word.endswith(end))
    return next((_MEANINGS[stem] for stem in stems if stem in _MEANINGS and (len(stem) > 3 or stem == word)), "")


def words_of(heading: str) -> list[str]:
    """Its words, numbers and MARKS, however they are run together: `COD1A`, `causeOfDeath`, `othercondition`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", re.sub("[ªº]", " ", heading))).casefold()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", _NO_WORD.sub(" ", spaced)))
    runs = re.findall(rf"[^\W\d_]+|\d+|[{re.escape(MARKS)}]", bare)
    return [word for run in runs for word in _split(run) or [run]]


@lru_cache(maxsize=1 << 12)
def _split(run: str) -> tuple[str, ...]:
    """Known words that make up a run of letters, the last of which may be a line's label. Empty if there are none."""
    if run in _SHORT_FOR or meaning(run):
        return tuple(_SHORT_FOR.get(run, run).split())
    if label := _LABEL.fullmatch(run):
        return tuple(filter(None, label.groups()))
    cuts = range(len(run) - 1, 1, -1) if len(run) < 60 else ()
    for cut in sorted(cuts, key=lambda cut: run[cut:] != "ii"):
        if (meaning(run[:cut]) or run[:cut] in _SHORT_FOR) and (rest := _split(run[cut:])):
            is_chance = max(cut, *map(len, rest)) < 3 or (len(rest[0]) == 1 and meaning(run[:cut]) not in _LABELLED)
            return () if is_chance else (*_split(run[:cut]), *rest)
    return ()
