// The shop's branches, each a list of [file, old text, new text].
export const BRANCHES = {
  // A pull request that opens a staff route to every customer.
  "customer-list": [
    ["src/app.js", "requireUser, requireStaff, listCustomers", "requireUser, listCustomers"],
    ["src/app.js", "logIn, requireStaff, requireUser", "logIn, requireUser"],
  ],
  // A week's work, which mends one flaw and brings in another.
  "week-two": [
    ["src/orders.js", /`(SELECT .* item = ).*`/, '"$1$$2"'],
    ["src/orders.js", "[req.user.id]", "[req.user.id, req.query.item]"],
    [
      "src/orders.js",
      /$/,
      "\nexport function sendReceipt(req, res) {\n  res.download(RECEIPTS + req.query.name);\n}\n",
    ],
    ["src/orders.js", '"./db.js";\n', '"./db.js";\n\nconst RECEIPTS = "/var/receipts/";\n'],
    ["src/app.js", "searchOrders, showOrder", "searchOrders, sendReceipt, showOrder"],
    ["src/app.js", 'app.get("/staff', 'app.get("/receipts", requireUser, sendReceipt);\napp.get("/staff'],
  ],
};
