"""A university: students take courses, and their marks follow their ability and attendance."""

from datetime import date

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    CODE,
    COUNT,
    DATE,
    ID,
    LABEL,
    SCORE,
    YEAR,
    Draft,
    World,
)

_DEPARTMENTS = [  # name, faculty, topics
    ("Mathematics", "Science", "Algebra, Probability, Topology"),
    ("Physics", "Science", "Optics, Mechanics, Relativity"),
    ("Biology", "Science", "Genetics, Ecology, Botany"),
    ("Computing", "Engineering", "Algorithms, Databases, Networks"),
    ("Civil Engineering", "Engineering", "Hydraulics, Surveying, Structures"),
    ("History", "Humanities", "Archaeology, Medieval History, Modern History"),
    ("Philosophy", "Humanities", "Ethics, Logic, Aesthetics"),
    ("Economics", "Social Science", "Finance, Econometrics, Game Theory"),
    ("Psychology", "Social Science", "Cognition, Perception, Psychometrics"),
]


def populate(world: World) -> None:
    departments = world.table(
        "departments", department_id=ID, department_name=LABEL, faculty=CATEGORY, annual_budget=AMOUNT
    )
    budgeted = [(*department, world.around(2_400_000, 0.5)) for department in _DEPARTMENTS]
    departments.extend("department_name faculty topics annual_budget", budgeted)
    professors = _professors(world, departments)
    _enrolments(world, _students(world, departments, professors), _courses(world, departments, professors))


def _professors(world: World, departments: Draft) -> Draft:
    professors = world.table(
        "professors",
        professor_id=ID,
        professor_name=LABEL,
        department=departments,
        job_title=CATEGORY,
        hire_date=DATE,
        salary=AMOUNT,
        publications=COUNT,
    )
    homes = departments.rows * 3 + world.choices(departments.rows[:5], k=33)
    for day, department in zip(world.days(60, 1994, 2018), world.sample(homes, 60), strict=True):
        years = 2025 - day.year
        professors.add(
            professor_name=world.person(),
            department=department,
            job_title=("assistant", "associate", "full")[world.score(years / 10 - 0.7, 0.5, 0, 2)]
            + " professor",
            hire_date=day,
            salary=world.around(58_000 + 2300 * years, 0.12),
            publications=world.whole(2 * years, 0.7),
        )
    return professors


def _courses(world: World, departments: Draft, professors: Draft) -> Draft:
    courses = world.table(
        "courses",
        course_code=CODE,
        course_title=LABEL,
        professor=professors,
        delivery=CATEGORY,
        credits=COUNT,
        teaching_hours=COUNT,
    )
    for department in departments.rows:
        staff = [professor for professor in professors.rows if professor.department is department]
        titles = world.phrases(
            world.randint(6, 12), "Introduction to, Advanced, Applied, Topics in", department.topics
        )
        for number, title in enumerate(titles, start=101):
            credits = world.weighted({5: 3, 10: 5, 15: 2, 20: 1})
            courses.add(
                course_code=f"{department.department_name[:4].upper()}{number}",
                course_title=title,
                professor=world.choice(staff),
                delivery=world.weighted({"lecture": 6, "seminar": 3, "online": 2}),
                credits=credits,
                teaching_hours=world.whole(4 * credits, 0.2),
                difficulty=world.gauss(8 if title.startswith("Advanced") else 0, 4),
            )
    return courses


def _students(world: World, departments: Draft, professors: Draft) -> Draft:
    students = world.table(
        "students",
        student_id=ID,
        student_name=LABEL,
        email=LABEL,
        department=departments,
        advisor=professors,
        residency=CATEGORY,
        entry_year=YEAR,
        entrance_score=SCORE,
        tuition_fee=AMOUNT,
        scholarship_amount=AMOUNT,
    )
    # Philosophy teaches courses but admits no students of its own.
    advisors = world.popular(
        [row for row in professors.rows if row.department.department_name != "Philosophy"], idle=8
    )
    for day in world.days(380, 2019, 2022):
        name, ability, advisor = world.person(), world.gauss(0, 1), advisors.draw()
        residency = world.weighted({"local": 5, "national": 3, "international": 2})
        students.add(
            student_name=name,
            email=world.email(name),
            department=advisor.department,
            advisor=world.maybe(0.82, advisor),
            residency=residency,
            entry_year=day.year,
            entrance_score=world.score(1200 + 110 * ability, 60, 800, 1600),
            tuition_fee=world.around(24_000 if residency == "international" else 9500, 0.1),
            scholarship_amount=world.maybe(0.3 + 0.2 * ability, world.around(2500, 0.4)),
            ability=ability,
        )
    return students


def _enrolments(world: World, students: Draft, courses: Draft) -> None:
    enrolments = world.table(
        "enrolments",
        2,
        student=students,
        course=courses,
        term=CATEGORY,
        enrolment_date=DATE,
        outcome=CATEGORY,
        attendance_percent=SCORE,
        coursework_mark=SCORE,
        exam_mark=SCORE,
    )
    offered = world.popular(courses.rows, idle=5)
    for student in students.rows:
        chosen = [offered.draw() for _ in range(world.tally(6) if world.chance(0.96) else 0)]
        for course in {course.course_code: course for course in chosen}.values():
            term, month = world.weighted({("autumn", 9): 5, ("spring", 1): 4, ("summer", 5): 1})
            year = student.entry_year + world.randrange(3) + (term != "autumn")
            attendance = world.score(80 + 6 * student.ability, 11, 10, 100)
            expected = 40 + 8 * student.ability + 0.3 * attendance - course.difficulty
            exam = world.maybe(0.93, world.score(expected, 8, 0, 100))
            enrolments.add(
                student=student,
                course=course,
                term=term,
                enrolment_date=date(year, month, world.randint(1, 28)),
                outcome="withdrawn" if exam is None else "passed" if exam >= 50 else "failed",
                attendance_percent=attendance,
                coursework_mark=world.score(expected + 5, 7, 0, 100),
                exam_mark=exam,
            )
