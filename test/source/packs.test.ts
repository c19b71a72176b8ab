import { expect, test } from "vitest";
import { grammarOf } from "../../src/source/packs/index.js";
import { parse } from "../../src/source/syntax/parse.js";
import { linked } from "./link.js";

test.each([
  [
    "a.rb",
    "module Shop\n class Cart < Base\n  LIMIT = 3\n  def total; end\n  def self.open; end\n end\nend\ndef helper; end",
    [
      "class Shop::Cart",
      "constant Shop::Cart::LIMIT",
      "method Shop::Cart.total",
      "method Shop::Cart.open",
      "function helper",
    ],
  ],
  [
    "a.php",
    "<?php namespace Shop; class Cart { function total() {} } interface Priced {} function helper() {}",
    ["class Cart", "method Cart.total", "type Priced", "function helper"],
  ],
  [
    "a.cs",
    "namespace Shop; class Cart(int size) { public int Total() => size; } interface IPriced {}",
    ["class Cart", "method Cart.Total", "type IPriced"],
  ],
])("%s has its symbols", async (path, text, expected) => {
  const { flaw, outline } = await parse(text, grammarOf(path));
  expect(flaw).toBe("");
  expect(JSON.parse(outline).symbols.map(({ kind, name }) => `${kind} ${name}`)).toEqual(expected);
});

test.each([
  [
    "Ruby finds constants from the innermost module outwards, and required files",
    {
      "main.rb":
        'require "tool/kit"\nrequire_relative "near"\nrequire "json"\nmodule Shop\n class Till\n def a = [Cart, ::Tax, Time]\n end\nend',
      "near.rb": "",
      "lib/tool/kit.rb": "",
      "models/cart.rb": "class Cart; end",
      "models/tax.rb": "class Tax; end",
      "models/shop/cart.rb": "class Shop::Cart; end",
      "models/shop/tax.rb": "module Shop; class Tax; end; end",
    },
    ["lib/tool/kit.rb", "models/shop/cart.rb", "models/tax.rb", "near.rb"],
  ],
  [
    "PHP finds classes by use, by its own namespace and in full, and functions and required files",
    {
      "main.php": String.raw`<?php namespace Shop; use Bank\{Card as Plastic}; require __DIR__ . '/boot.php';
        new Cart(new Plastic, \Bank\Loan::class, helper());`,
      "boot.php": "<?php function other() {}",
      "helpers.php": "<?php function helper() {}",
      "src/Cart.php": "<?php namespace Shop; class Cart {}",
      "bank/Cart.php": "<?php namespace Bank; class Cart {}",
      "bank/Card.php": "<?php namespace Bank; class Card {}",
      "bank/Loan.php": "<?php namespace Bank; class Loan {}",
    },
    ["bank/Card.php", "bank/Loan.php", "boot.php", "helpers.php", "src/Cart.php"],
  ],
  [
    "C# finds types in its own, its used and its globally used namespaces",
    {
      "main.cs":
        "using Bank; namespace Shop.Web; class Till { Cart cart; void A(List<Card> cards) { Tax.Add(); new Loan(); } }",
      "usings.cs": "global using State;",
      "Cart.cs": "namespace Shop { class Cart {} }",
      "Card.cs": "namespace Bank; record Card(string Number);",
      "Tax.cs": "namespace State; static class Tax {}",
      "Loan.cs": "namespace Unseen; class Loan {}",
    },
    ["Card.cs", "Cart.cs", "Tax.cs"],
  ],
])("%s", async (_, files, expected) => {
  expect((await linked(files)).imports[Object.keys(files)[0]]).toEqual(expected);
});
