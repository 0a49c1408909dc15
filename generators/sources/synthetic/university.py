"""A university: students take courses, and their marks follow their ability and attendance."""

from datetime import date

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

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


def populate(world: WorldBuilder) -> None:
    departments = world.table("departments", id="department_id")
    for name, faculty, topics in _DEPARTMENTS:
        departments.add(
            department_name=Col.LABEL(name),
            faculty=Col.CATEGORY(faculty),
            topics=topics,
            annual_budget=Col.AMOUNT(world.around(2_400_000, 0.5)),
        )
    professors = _professors(world, departments)
    _enrolments(world, _students(world, departments, professors), _courses(world, departments, professors))


def _professors(world: WorldBuilder, departments: TableBuilder) -> TableBuilder:
    professors = world.table("professors", id="professor_id")
    homes = departments.rows * 3 + world.choices(departments.rows[:5], k=33)
    for day, department in zip(world.days(60, 1994, 2018), world.sample(homes, 60), strict=True):
        years = 2025 - day.year
        professors.add(
            professor_name=Col.LABEL(world.person()),
            department=departments.ref(department),
            job_title=Col.CATEGORY(
                ("assistant", "associate", "full")[world.score(years / 10 - 0.7, 0.5, 0, 2)] + " professor"
            ),
            hire_date=Col.DATE(day),
            salary=Col.AMOUNT(world.around(58_000 + 2300 * years, 0.12)),
            publications=Col.COUNT(world.whole_around(2 * years, 0.7)),
        )
    return professors


def _courses(world: WorldBuilder, departments: TableBuilder, professors: TableBuilder) -> TableBuilder:
    courses = world.table("courses")
    for department in departments.rows:
        staff = [professor for professor in professors.rows if professor.department is department]
        titles = world.phrases(
            world.randint(6, 12), "Introduction to, Advanced, Applied, Topics in", department.topics
        )
        for number, title in enumerate(titles, start=101):
            credits = world.weighted({5: 3, 10: 5, 15: 2, 20: 1})
            courses.add(
                course_code=Col.CODE(f"{department.department_name[:4].upper()}{number}"),
                course_title=Col.LABEL(title),
                professor=professors.ref(world.choice(staff)),
                delivery=Col.CATEGORY(world.weighted({"lecture": 6, "seminar": 3, "online": 2})),
                credits=Col.COUNT(credits),
                teaching_hours=Col.COUNT(world.whole_around(4 * credits, 0.2)),
                difficulty=world.gauss(8 if title.startswith("Advanced") else 0, 4),
            )
    return courses


def _students(world: WorldBuilder, departments: TableBuilder, professors: TableBuilder) -> TableBuilder:
    students = world.table("students", id="student_id")
    # Philosophy teaches courses but admits no students of its own.
    advisors = world.popular(
        [row for row in professors.rows if row.department.department_name != "Philosophy"], idle=8
    )
    for day in world.days(380, 2019, 2022):
        name, ability, advisor = world.person(), world.gauss(0, 1), advisors.draw()
        residency = world.weighted({"local": 5, "national": 3, "international": 2})
        students.add(
            student_name=Col.LABEL(name),
            email=Col.LABEL(world.email(name)),
            department=departments.ref(advisor.department),
            advisor=professors.ref(world.maybe(0.82, advisor)),
            residency=Col.CATEGORY(residency),
            entry_year=Col.YEAR(day.year),
            entrance_score=Col.SCORE(world.score(1200 + 110 * ability, 60, 800, 1600)),
            tuition_fee=Col.AMOUNT(world.around(24_000 if residency == "international" else 9500, 0.1)),
            scholarship_amount=Col.AMOUNT(world.maybe(0.3 + 0.2 * ability, world.around(2500, 0.4))),
            ability=ability,
        )
    return students


def _enrolments(world: WorldBuilder, students: TableBuilder, courses: TableBuilder) -> None:
    enrolments = world.table("enrolments", key_width=2)
    offered = world.popular(courses.rows, idle=5)
    for student in students.rows:
        chosen = [offered.draw() for _ in range(world.poisson(6) if world.chance(0.96) else 0)]
        for course in {course.course_code: course for course in chosen}.values():
            term, month = world.weighted({("autumn", 9): 5, ("spring", 1): 4, ("summer", 5): 1})
            year = student.entry_year + world.randrange(3) + (term != "autumn")
            attendance = world.score(80 + 6 * student.ability, 11, 10, 100)
            expected = 40 + 8 * student.ability + 0.3 * attendance - course.difficulty
            exam = world.maybe(0.93, world.score(expected, 8, 0, 100))
            enrolments.add(
                student=students.ref(student),
                course=courses.ref(course),
                term=Col.CATEGORY(term),
                enrolment_date=Col.DATE(date(year, month, world.randint(1, 28))),
                outcome=Col.CATEGORY("withdrawn" if exam is None else "passed" if exam >= 50 else "failed"),
                attendance_percent=Col.SCORE(attendance),
                coursework_mark=Col.SCORE(world.score(expected + 5, 7, 0, 100)),
                exam_mark=Col.SCORE(exam),
            )
