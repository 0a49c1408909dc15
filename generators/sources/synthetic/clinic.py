"""A clinic: patients visit doctors, are billed through their insurers and leave with prescriptions."""

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    COUNT,
    DATE,
    FLAG,
    ID,
    LABEL,
    RATE,
    SCORE,
    YEAR,
    Draft,
    World,
    by_end_of,
)

_DEPARTMENTS = [  # name, wing, typical fee
    ("General Practice", "East", 70),
    ("Cardiology", "West", 260),
    ("Dermatology", "East", 130),
    ("Neurology", "West", 290),
    ("Orthopaedics", "North", 210),
    ("Physiotherapy", "North", 60),
    ("Endocrinology", "West", 180),
    ("Sleep Medicine", "East", 150),
]
_MEDICINES = {
    "antibiotic": "Amoxicillin Azithromycin Cefalexin Doxycycline Penicillin",
    "painkiller": "Ibuprofen Naproxen Paracetamol Diclofenac",
    "statin": "Atorvastatin Simvastatin Rosuvastatin",
    "beta blocker": "Atenolol Bisoprolol Metoprolol Propranolol",
    "antihistamine": "Cetirizine Loratadine Fexofenadine",
}


def populate(world: World) -> None:
    _prescriptions(world, _visits(world, _patients(world), _doctors(world)))


def _doctors(world: World) -> Draft:
    departments = world.table("departments", id=ID, name=LABEL, wing=CATEGORY)
    departments.extend("name wing fee", _DEPARTMENTS)
    doctors = world.table(
        "doctors",
        id=ID,
        name=LABEL,
        department=departments,
        contract=CATEGORY,
        qualified_year=YEAR,
        salary=AMOUNT,
    )
    staffed = world.popular(departments.rows, idle=1)
    for _ in range(42):
        department, qualified = staffed.draw(), world.randint(1988, 2018)
        doctors.add(
            name=world.person(),
            department=department,
            contract=world.weighted({"full time": 6, "part time": 3, "locum": 1}),
            qualified_year=qualified,
            salary=world.around(60_000 + 300 * department.fee + 1800 * (2020 - qualified), 0.1),
        )
    return doctors


def _patients(world: World) -> Draft:
    insurers = world.table("insurers", id=ID, name=LABEL, coverage_percent=SCORE)
    for _ in range(7):
        insurers.add(name=world.named("Health", "Mutual"), coverage_percent=world.randrange(50, 96, 5))
    patients = world.table(
        "patients",
        id=ID,
        name=LABEL,
        email=LABEL,
        birth_date=DATE,
        blood_type=CATEGORY,
        is_smoker=FLAG,
        height_cm=SCORE,
        weight_kg=RATE,
        insurer=insurers,
    )
    insurer = world.popular(insurers.rows, idle=1)
    for born in world.sample(world.days(340, 1938, 2001), 340):
        name, height = world.person(), world.score(170, 9, 145, 203)
        patients.add(
            name=name,
            email=world.maybe(0.8, world.email(name)),
            birth_date=born,
            blood_type=world.weighted({"O": 44, "A": 40, "B": 11, "AB": 5}),
            is_smoker=world.chance(0.18),
            height_cm=height,
            weight_kg=round(world.around(26, 0.14) * (height / 100) ** 2, 1),
            insurer=world.maybe(0.84, insurer.draw()),
        )
    return patients


def _visits(world: World, patients: Draft, doctors: Draft) -> Draft:
    visits = world.table(
        "visits",
        id=ID,
        patient=patients,
        doctor=doctors,
        visit_date=DATE,
        visit_type=CATEGORY,
        duration_minutes=COUNT,
        systolic_pressure=SCORE,
        fee=AMOUNT,
        insurance_payment=AMOUNT,
        follow_up_date=DATE,
    )
    sick, on_duty = world.popular(patients.rows, idle=12), world.popular(doctors.rows, idle=3)
    for day in world.days(1600, 2020, 2024, busy=(1, 2, 12)):
        patient, doctor = sick.draw(), on_duty.draw()
        kind = world.weighted({"consultation": 5, "check-up": 3, "procedure": 1, "emergency": 1})
        minutes = world.whole({"procedure": 55, "emergency": 40}.get(kind, 20))
        fee = world.around(doctor.department.fee * (0.5 + minutes / 40), 0.15)
        pressure = 102 + 0.45 * (day.year - patient.birth_date.year) + 8 * patient.is_smoker
        visits.add(
            patient=patient,
            doctor=doctor,
            visit_date=day,
            visit_type=kind,
            duration_minutes=minutes,
            systolic_pressure=world.maybe(0.75, world.score(pressure, 10, 85, 200)),
            fee=fee,
            insurance_payment=fee * patient.insurer.coverage_percent / 100 if patient.insurer else None,
            follow_up_date=world.maybe(0.15 if kind == "check-up" else 0.45, world.after(day, 25)),
        )
    return visits


def _prescriptions(world: World, visits: Draft) -> None:
    medicines = world.table("medicines", id=ID, name=LABEL, drug_class=CATEGORY, price_per_dose=RATE)
    for drug_class, names in _MEDICINES.items():
        usual_price = world.around(0.9, 0.6)
        for name in names.split():
            medicines.add(name=name, drug_class=drug_class, price_per_dose=world.around(usual_price))
    prescriptions = world.table(
        "prescriptions",
        id=ID,
        visit=visits,
        medicine=medicines,
        doses_per_day=SCORE,
        days_supplied=COUNT,
        collected_date=DATE,
    )
    prescribed = world.popular(medicines.rows, idle=2)
    for visit in visits.rows:
        for _ in range(world.tally(0.65)):
            medicine = prescribed.draw()
            long_term = medicine.drug_class in ("statin", "beta blocker")
            prescriptions.add(
                visit=visit,
                medicine=medicine,
                doses_per_day=world.randint(1, 2 if long_term else 4),
                days_supplied=world.choice((28, 56, 84) if long_term else (5, 7, 10, 14)),
                collected_date=world.maybe(0.9, by_end_of(2024, world.after(visit.visit_date, 2))),
            )
