"""An online shop: orders, their items and the products in them, with a rush before Christmas."""

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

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


def populate(world: WorldBuilder) -> None:
    products = _products(world)
    _items(world, _orders(world, _customers(world)), products)


def _products(world: WorldBuilder) -> TableBuilder:
    categories = world.table("categories", id="category_id")
    for name, department, typical, goods in _CATEGORIES:
        categories.add(
            category_name=Col.LABEL(name), department=Col.CATEGORY(department), price=typical, goods=goods
        )
    suppliers = world.table("suppliers", id="supplier_id")
    for _ in range(18):
        suppliers.add(
            supplier_name=Col.LABEL(world.business_name("Trading", "Supply", "Works")),
            region=Col.CATEGORY(world.weighted({"Asia": 3, "Europe": 2, "Americas": 2})),
            founded_year=Col.YEAR(world.randint(1975, 2015)),
        )
    products = world.table("products", id="product_id")
    supplier = world.popular(suppliers.rows, idle=2)
    for category in categories.rows[:-1]:
        lines = "Classic, Compact, Deluxe, Essential, Nordic, Premium, Urban, Vintage"
        for name in world.phrases(world.randint(7, 22), lines, category.goods):
            price = world.around(category.price, 0.45)
            products.add(
                product_name=Col.LABEL(name),
                category=categories.ref(category),
                supplier=suppliers.ref(world.maybe(0.9, supplier.draw())),
                colour=Col.CATEGORY(world.weighted({"black": 5, "white": 4, "grey": 3, "blue": 2, "red": 1})),
                list_price=Col.RATE(price),
                unit_cost=Col.RATE(price * world.uniform(0.4, 0.8)),
                units_in_stock=Col.COUNT(
                    world.whole_around(400 / price**0.5, 0.8) if world.chance(0.92) else 0
                ),
            )
    return products


def _customers(world: WorldBuilder) -> TableBuilder:
    customers = world.table("customers", id="customer_id")
    for day in world.days(280, 2019, 2023):
        name = world.person()
        customers.add(
            customer_name=Col.LABEL(name),
            email=Col.LABEL(world.maybe(0.92, world.email(name))),
            country=Col.CATEGORY(world.weighted(_COUNTRIES)),
            segment=Col.CATEGORY(world.weighted({"consumer": 7, "business": 2, "education": 1})),
            signup_date=Col.DATE(day),
        )
    return customers


def _orders(world: WorldBuilder, customers: TableBuilder) -> TableBuilder:
    orders = world.table("orders", id="order_id")
    customer = world.popular(customers.rows, idle=15, since="signup_date")
    for day in world.days(900, 2021, 2024, busy=(11, 12)):
        method = world.weighted({"standard": 7, "express": 3, "freight": 1})
        shipped = world.by_end_of(2024, world.after(day, _DAYS_TO_SHIP[method]))
        status = world.weighted({"delivered": 16, "returned": 2, "cancelled": 1}) if shipped else "pending"
        orders.add(
            customer=customers.ref(customer.draw(day)),
            order_date=Col.DATE(day),
            shipped_date=Col.DATE(None if status == "cancelled" else shipped),
            status=Col.CATEGORY(status),
            shipping_method=Col.CATEGORY(method),
            shipping_fee=Col.AMOUNT(world.around({"standard": 5, "express": 14, "freight": 40}[method])),
        )
    return orders


def _items(world: WorldBuilder, orders: TableBuilder, products: TableBuilder) -> None:
    items = world.table("order_items", key_width=2)
    wanted = world.popular(products.rows, idle=8)
    for order in orders.rows:
        basket = [wanted.draw() for _ in range(1 + world.poisson(1.2))]
        for item in {item.product_id: item for item in basket}.values():
            quantity = 1 + world.poisson(0.5 if order.customer.segment == "consumer" else 3)
            price = round(item.list_price * 0.96 ** (2024 - order.order_date.year), 2)
            rating = world.score(2.2 if order.status == "returned" else 4.1, 1, 1, 5)
            items.add(
                order=orders.ref(order),
                product=products.ref(item),
                quantity=Col.COUNT(quantity),
                unit_price=Col.RATE(price),
                discount_amount=Col.AMOUNT(quantity * price * world.weighted({0.0: 6, 0.1: 3, 0.25: 1})),
                rating=Col.SCORE(world.maybe(0.6, rating) if order.shipped_date else None),
            )
