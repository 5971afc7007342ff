"""The shape of a prognosis in the API's schema. Probabilities run from 0 to 1."""

from typing import Any

from rest_framework import serializers as s


class SurvivalPoint(s.Serializer[Any]):
    months = s.IntegerField()
    survival = s.FloatField()
    low = s.FloatField()
    high = s.FloatField()


class Contribution(s.Serializer[Any]):
    fact = s.CharField()
    known = s.BooleanField()
    odds_ratio = s.FloatField(help_text="Of having died, against the average patient.")
    survival_12_months_change = s.FloatField()


class ClinicalPrognosis(s.Serializer[Any]):
    median_days = s.IntegerField()
    middle_half_days = s.ListField(child=s.IntegerField(), help_text="Half of such patients die between these days.")
    horizons = SurvivalPoint(many=True)
    curve = SurvivalPoint(many=True)
    two_classes = s.CharField()
    three_classes = s.CharField()
    average_survival_12_months = s.FloatField()
    contributions = Contribution(many=True)
    fitted_on = s.ListField(child=s.DictField())
    validation = s.ListField(child=s.DictField())


class SliceVote(s.Serializer[Any]):
    predicted = s.CharField()
    slices = s.DictField(child=s.IntegerField())
    scores = s.DictField(child=s.FloatField(), help_text="For ranking patients; these are not probabilities.")


class EnsemblePrognosis(s.Serializer[Any]):
    status = s.CharField(help_text="ready, waiting or unavailable")
    reason = s.CharField(allow_null=True)
    two_classes = SliceVote(allow_null=True)
    three_classes = SliceVote(allow_null=True)
    validation = s.DictField()


class Prognosis(s.Serializer[Any]):
    refusal = s.CharField(allow_null=True, help_text="Why there is no prediction. The other fields are then empty.")
    notes = s.ListField(child=s.CharField())
    visit = s.IntegerField(allow_null=True)
    date = s.DateField(allow_null=True)
    facts = s.DictField(allow_null=True)
    default_model = s.CharField(allow_null=True, help_text="clinical or ensemble")
    clinical = ClinicalPrognosis(allow_null=True)
    ensemble = EnsemblePrognosis(allow_null=True)
