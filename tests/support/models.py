"""Model files that tests switch to."""

from dataclasses import replace

from core.model.file import load_model, packaged_model, save_model


def write_negated_model(path):
    """A file as good as the neural model, whose templates point the opposite way to its own."""
    model = load_model(packaged_model("neural"))
    projection, scorer = model.projection, model.scorer
    maps = tuple(replace(term, coefficients=-term.coefficients) for term in projection.maps)
    atoms = {kind: -atoms for kind, atoms in scorer.atoms.items()}
    negated = replace(
        model,
        projection=replace(projection, maps=maps, offset=-projection.offset),
        scorer=replace(scorer, atoms=atoms, background=-scorer.background),
        compatible_ids=(),
    )
    save_model(negated, path)
    return str(path)
