"""An online shop: orders, their items and the products in them, with a rush before Christmas."""

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    COUNT,
    DATE,
    ID,
    LABEL,
    RATE,
    SCORE,
    YEAR,
    Draft,
    World,
    by_end_of,
)

_CATEGORIES = [  # name, department, typical price, goods
    ("Audio", "Electronics", 110, "Speaker, Headphones, Turntable"),
    ("Computing", "Electronics", 320, "Monitor, Laptop, Tablet"),
    ("Cameras", "Electronics", 410, "Camera, Lens, Drone"),
    ("Kitchen", "Home", 38, "Kettle, Skillet, Blender"),
    ("Furniture", "Home", 190, "Desk, Armchair, Bookcase"),
    ("Lighting", "Home", 45, "Lamp, Pendant, Spotlight"),
    ("Camping", "Outdoors", 75, "Tent, Stove, Hammock"),
    ("Cycling", "Outdoors", 32, "Helmet, Pump, Saddle"),
    ("Stationery", "Office", 8, "Notebook, Pen, Planner"),
    ("Storage", "Office", 19, "Crate, Tray, Organiser"),
    ("Garden", "Outdoors", 28, "Spade, Hose, Planter"),
]
_COUNTRIES = {"United States": 9, "Canada": 4, "United Kingdom": 4, "Australia": 2, "Ireland": 1}
_DAYS_TO_SHIP = {"standard": 5, "express": 2, "freight": 12}


def populate(world: World) -> None:
    products = _products(world)
    _items(world, _orders(world, _customers(world)), products)


def _products(world: World) -> Draft:
    categories = world.table("categories", category_id=ID, category_name=LABEL, department=CATEGORY)
    categories.extend("category_name department price goods", _CATEGORIES)
    suppliers = world.table(
        "suppliers", supplier_id=ID, supplier_name=LABEL, region=CATEGORY, founded_year=YEAR
    )
    for _ in range(18):
        suppliers.add(
            supplier_name=world.named("Trading", "Supply", "Works"),
            region=world.weighted({"Asia": 3, "Europe": 2, "Americas": 2}),
            founded_year=world.randint(1975, 2015),
        )
    products = world.table(
        "products",
        product_id=ID,
        product_name=LABEL,
        category=categories,
        supplier=suppliers,
        colour=CATEGORY,
        list_price=RATE,
        unit_cost=RATE,
        units_in_stock=COUNT,
    )
    supplier = world.popular(suppliers.rows, idle=2)
    for category in categories.rows[:-1]:
        lines = "Classic, Compact, Deluxe, Essential, Nordic, Premium, Urban, Vintage"
        for name in world.phrases(world.randint(7, 22), lines, category.goods):
            price = world.around(category.price, 0.45)
            products.add(
                product_name=name,
                category=category,
                supplier=world.maybe(0.9, supplier.draw()),
                colour=world.weighted({"black": 5, "white": 4, "grey": 3, "blue": 2, "red": 1}),
                list_price=price,
                unit_cost=price * world.uniform(0.4, 0.8),
                units_in_stock=world.whole(400 / price**0.5, 0.8) if world.chance(0.92) else 0,
            )
    return products


def _customers(world: World) -> Draft:
    customers = world.table(
        "customers",
        customer_id=ID,
        customer_name=LABEL,
        email=LABEL,
        country=CATEGORY,
        segment=CATEGORY,
        signup_date=DATE,
    )
    for day in world.days(280, 2019, 2023):
        name = world.person()
        customers.add(
            customer_name=name,
            email=world.maybe(0.92, world.email(name)),
            country=world.weighted(_COUNTRIES),
            segment=world.weighted({"consumer": 7, "business": 2, "education": 1}),
            signup_date=day,
        )
    return customers


def _orders(world: World, customers: Draft) -> Draft:
    orders = world.table(
        "orders",
        order_id=ID,
        customer=customers,
        order_date=DATE,
        shipped_date=DATE,
        status=CATEGORY,
        shipping_method=CATEGORY,
        shipping_fee=AMOUNT,
    )
    customer = world.popular(customers.rows, idle=15, since="signup_date")
    for day in world.days(900, 2021, 2024, busy=(11, 12)):
        method = world.weighted({"standard": 7, "express": 3, "freight": 1})
        shipped = by_end_of(2024, world.after(day, _DAYS_TO_SHIP[method]))
        status = world.weighted({"delivered": 16, "returned": 2, "cancelled": 1}) if shipped else "pending"
        orders.add(
            customer=customer.draw(day),
            order_date=day,
            shipped_date=None if status == "cancelled" else shipped,
            status=status,
            shipping_method=method,
            shipping_fee=world.around({"standard": 5, "express": 14, "freight": 40}[method]),
        )
    return orders


def _items(world: World, orders: Draft, products: Draft) -> None:
    items = world.table(
        "order_items",
        2,
        order=orders,
        product=products,
        quantity=COUNT,
        unit_price=RATE,
        discount_amount=AMOUNT,
        rating=SCORE,
    )
    wanted = world.popular(products.rows, idle=8)
    for order in orders.rows:
        basket = [wanted.draw() for _ in range(1 + world.tally(1.2))]
        for item in {item.product_id: item for item in basket}.values():
            quantity = 1 + world.tally(0.5 if order.customer.segment == "consumer" else 3)
            price = round(item.list_price * 0.96 ** (2024 - order.order_date.year), 2)
            rating = world.score(2.2 if order.status == "returned" else 4.1, 1, 1, 5)
            items.add(
                order=order,
                product=item,
                quantity=quantity,
                unit_price=price,
                discount_amount=quantity * price * world.weighted({0.0: 6, 0.1: 3, 0.25: 1}),
                rating=world.maybe(0.6, rating) if order.shipped_date else None,
            )
