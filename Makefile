# make demo | test | lint | fairseq
# make bench | bundled DATA=...
# make train LANG=fr [DATA=...] [DICTIONARY=...] [LEVEL=...] [MINUTES=...] [FROM_SCRATCH=1] [OVERWRITE=1] [ENGINE=fairseq]
# make submit LANG=fr INPUT=... [OUTPUT=...] [ENGINE=fairseq]
# make evaluate LANG=fr DATA=...

BIN := .venv/bin
PYTHON_VERSION := $(shell cat .python-version)
VENV := .venv/python-$(PYTHON_VERSION)

# The first interpreter of that version, else one from uv, which downloads it if need be.
is_wanted = $1 -V 2>/dev/null | grep -qF 'Python $(PYTHON_VERSION).'
FOUND_PYTHON = $(shell for each in $(PYTHON) python$(PYTHON_VERSION) python3 python; do \
	$(call is_wanted,$$each) && echo $$each && break; done)
NO_PYTHON = icdseq needs Python $(PYTHON_VERSION); install it, or install uv (pipx install uv), which fetches it, and run make again
CREATE_VENV = $(if $(FOUND_PYTHON),$(FOUND_PYTHON) -m venv --clear .venv,$(if $(shell command -v uv),\
	uv venv --quiet --clear --seed --python $(PYTHON_VERSION) .venv,{ echo '$(NO_PYTHON)' >&2; exit 1; }))

# Settings come from make's command line alone, because the environment has other uses for such names.
given = $(if $(filter command line,$(origin $1)),$(value $1))
quoted = '$(subst ','\'',$(patsubst ~/%,$(HOME)/%,$1))'
option = $(if $(call given,$2),$1 $(call quoted,$(call given,$2)))
needed = $(or $(call given,$1),$(error give $1, as in: make $@ $2))

# LANG is also the locale. Children get the one that make was started with, or none where there is no /proc to tell.
LANGUAGE_TAG := $(call given,LANG)
ifneq ($(LANGUAGE_TAG),)
unexport LANG
MAKEOVERRIDES =
LOCALE := $(shell { tr '\0' '\n' < /proc/$$PPID/environ; } 2>/dev/null | grep -m1 '^LANG=')
endif
RUN = env $(if $(LOCALE),$(call quoted,$(LOCALE)))
ICDSEQ = $(RUN) $(BIN)/icdseq

LANG_OPTION = --lang $(call quoted,$(call needed,LANG,LANG=fr))
IS_FAIRSEQ := $(filter fairseq,$(call given,ENGINE))
NAME = $(LANGUAGE_TAG)$(if $(IS_FAIRSEQ),-fairseq)
MODEL_FOLDER = $(or $(call given,MODEL),models/$(NAME))
# Until a model is trained for the language, the bundled one codes.
MODEL_OPTION = $(if $(call given,MODEL)$(IS_FAIRSEQ)$(wildcard $(MODEL_FOLDER)),--model $(call quoted,$(MODEL_FOLDER)))
FAIRSEQ_NEEDS = $(if $(IS_FAIRSEQ),.venv/has-train fairseq)

.PHONY: demo test lint typecheck train submit evaluate bundled bundled-lines bundled-selector fairseq bench

demo: .venv/has-coding
	@$(ICDSEQ) code --lang en --certificate "Subdural hemorrhage" "Fall from ladder" "age: 81"
	@echo; $(ICDSEQ) code --lang fr --certificate "Pneumopathie d'inhalation" "AVC" "interval_Ib: 10 ans" "II: HTA"
	@echo; $(ICDSEQ) code --lang it --certificate "Coma epatico" "Carcinoma del fegato" "Carcinoma del colon"
	@echo; $(ICDSEQ) code --lang hu --certificate "Légzési elégtelenség" "Szepszis" "Tüdőgyulladás" "age: 2 nap"
	@echo; $(ICDSEQ) code --lang es --certificate "Traumatismo craneoencefálico" "Caída de altura" "manner: suicidio"

test: .venv/has-dev
	$(RUN) OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: typecheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow setup.cfg's package_dir, so it reads a tree of links.
typecheck: .venv/has-dev
	@mkdir -p build/typed/icdseq
	@find build/typed/icdseq -maxdepth 1 -type l -delete
	@for part in app/* corpora preprocessing mortality eval seq2seq; do ln -s "$(CURDIR)/$$part" build/typed/icdseq/; done
	MYPYPATH=build/typed $(BIN)/mypy -p icdseq

train: .venv/has-train $(FAIRSEQ_NEEDS)
	$(ICDSEQ) $(IS_FAIRSEQ) train $(LANG_OPTION) --out $(call quoted,$(MODEL_FOLDER)) \
		$(call option,--data,DATA) $(call option,--dictionary,DICTIONARY) $(call option,--level,LEVEL) \
		$(or $(call option,--minutes,MINUTES),$(if $(call given,DATA),,--minutes 3)) \
		$(if $(IS_FAIRSEQ),,$(if $(filter-out 0,$(call given,FROM_SCRATCH)),--from-scratch) $(if $(filter-out 0,$(call given,OVERWRITE)),--overwrite))

submit: .venv/has-coding $(FAIRSEQ_NEEDS)
	$(ICDSEQ) $(IS_FAIRSEQ) code $(LANG_OPTION) $(MODEL_OPTION) --format clef \
		--input $(call quoted,$(call needed,INPUT,LANG=fr INPUT=FR/test/raw)) \
		--output $(call quoted,$(or $(call given,OUTPUT),out/$(NAME)-submission.csv))

evaluate: .venv/has-coding
	$(ICDSEQ) evaluate $(LANG_OPTION) $(MODEL_OPTION) --data $(call quoted,$(call needed,DATA,LANG=fr DATA=FR/test/raw))

# Each part is trained beside the bundled model, which it replaces only once it is whole.
bundled: bundled-lines bundled-selector

bundled-lines: MODULE = training
bundled-selector: MODULE = underlying
bundled-lines bundled-selector: .venv/has-train
	rm -rf build/$@
	$(RUN) $(BIN)/python -m icdseq.seq2seq.$(MODULE).bundled $(call quoted,$(call needed,DATA,DATA=open-data)) build/$@
	install -m 644 build/$@/* seq2seq/bundled/

bench: .venv/has-dev .venv/has-bench fairseq
	$(RUN) $(BIN)/python -m benchmarks $(call quoted,$(call needed,DATA,DATA=benchmark-data)) $(call given,ONLY)

fairseq: .fairseq/bin/fairseq-train

.fairseq/bin/fairseq-train:
	$(or $(shell command -v micromamba mamba conda | head -1),$(error fairseq comes from conda-forge; install micromamba first)) \
		create --yes --quiet --prefix "$(CURDIR)/.fairseq" --override-channels --channel conda-forge \
		python=3.10 pip fairseq=0.12.3 'pytorch=*=cpu*'

# .venv/has-NAME records that an extra is installed; `coding` is none, so that the demo downloads no torch.
.venv/has-%: setup.cfg constraints.txt $(VENV)
	$(RUN) $(BIN)/pip install --quiet -c constraints.txt -e '.$(if $(filter-out coding,$*),[$*])'
	@touch $@

$(VENV):
	@$(call is_wanted,$(BIN)/python) && test -x $(BIN)/pip || $(CREATE_VENV)
	@touch $@
