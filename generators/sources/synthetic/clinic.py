"""A clinic: patients visit doctors, are billed through their insurers and leave with prescriptions."""

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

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


def populate(world: WorldBuilder) -> None:
    _prescriptions(world, _visits(world, _patients(world), _doctors(world)))


def _doctors(world: WorldBuilder) -> TableBuilder:
    departments = world.table("departments", id="id")
    for name, wing, fee in _DEPARTMENTS:
        departments.add(name=Col.LABEL(name), wing=Col.CATEGORY(wing), fee=fee)
    doctors = world.table("doctors", id="id")
    staffed = world.popular(departments.rows, idle=1)
    for _ in range(42):
        department, qualified = staffed.draw(), world.randint(1988, 2018)
        doctors.add(
            name=Col.LABEL(world.person()),
            department=departments.ref(department),
            contract=Col.CATEGORY(world.weighted({"full time": 6, "part time": 3, "locum": 1})),
            qualified_year=Col.YEAR(qualified),
            salary=Col.AMOUNT(world.around(60_000 + 300 * department.fee + 1800 * (2020 - qualified), 0.1)),
        )
    return doctors


def _patients(world: WorldBuilder) -> TableBuilder:
    insurers = world.table("insurers", id="id")
    for _ in range(7):
        insurers.add(
            name=Col.LABEL(world.business_name("Health", "Mutual")),
            coverage_percent=Col.SCORE(world.randrange(50, 96, 5)),
        )
    patients = world.table("patients", id="id")
    insurer = world.popular(insurers.rows, idle=1)
    for born in world.sample(world.days(340, 1938, 2001), 340):
        name, height = world.person(), world.score(170, 9, 145, 203)
        patients.add(
            name=Col.LABEL(name),
            email=Col.LABEL(world.maybe(0.8, world.email(name))),
            birth_date=Col.DATE(born),
            blood_type=Col.CATEGORY(world.weighted({"O": 44, "A": 40, "B": 11, "AB": 5})),
            is_smoker=Col.FLAG(world.chance(0.18)),
            height_cm=Col.SCORE(height),
            weight_kg=Col.RATE(round(world.around(26, 0.14) * (height / 100) ** 2, 1)),
            insurer=insurers.ref(world.maybe(0.84, insurer.draw())),
        )
    return patients


def _visits(world: WorldBuilder, patients: TableBuilder, doctors: TableBuilder) -> TableBuilder:
    visits = world.table("visits", id="id")
    sick, on_duty = world.popular(patients.rows, idle=12), world.popular(doctors.rows, idle=3)
    for day in world.days(1600, 2020, 2024, busy=(1, 2, 12)):
        patient, doctor = sick.draw(), on_duty.draw()
        kind = world.weighted({"consultation": 5, "check-up": 3, "procedure": 1, "emergency": 1})
        minutes = world.whole_around({"procedure": 55, "emergency": 40}.get(kind, 20))
        fee = world.around(doctor.department.fee * (0.5 + minutes / 40), 0.15)
        pressure = 102 + 0.45 * (day.year - patient.birth_date.year) + 8 * patient.is_smoker
        visits.add(
            patient=patients.ref(patient),
            doctor=doctors.ref(doctor),
            visit_date=Col.DATE(day),
            visit_type=Col.CATEGORY(kind),
            duration_minutes=Col.COUNT(minutes),
            systolic_pressure=Col.SCORE(world.maybe(0.75, world.score(pressure, 10, 85, 200))),
            fee=Col.AMOUNT(fee),
            insurance_payment=Col.AMOUNT(
                fee * patient.insurer.coverage_percent / 100 if patient.insurer else None
            ),
            follow_up_date=Col.DATE(world.maybe(0.15 if kind == "check-up" else 0.45, world.after(day, 25))),
        )
    return visits


def _prescriptions(world: WorldBuilder, visits: TableBuilder) -> None:
    medicines = world.table("medicines", id="id")
    for drug_class, names in _MEDICINES.items():
        usual_price = world.around(0.9, 0.6)
        for name in names.split():
            medicines.add(
                name=Col.LABEL(name),
                drug_class=Col.CATEGORY(drug_class),
                price_per_dose=Col.RATE(world.around(usual_price)),
            )
    prescriptions = world.table("prescriptions", id="id")
    prescribed = world.popular(medicines.rows, idle=2)
    for visit in visits.rows:
        for _ in range(world.poisson(0.65)):
            medicine = prescribed.draw()
            long_term = medicine.drug_class in ("statin", "beta blocker")
            prescriptions.add(
                visit=visits.ref(visit),
                medicine=medicines.ref(medicine),
                doses_per_day=Col.SCORE(world.randint(1, 2 if long_term else 4)),
                days_supplied=Col.COUNT(world.choice((28, 56, 84) if long_term else (5, 7, 10, 14))),
                collected_date=Col.DATE(
                    world.maybe(0.9, world.by_end_of(2024, world.after(visit.visit_date, 2)))
                ),
            )
