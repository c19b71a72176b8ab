import { expect, test } from "vitest";
import { expectLeads } from "./leads.js";

const PROGRAM = `var app = WebApplication.CreateBuilder(args).Build();
app.MapControllers();
app.MapGet("/files/{name}", (string name, IStore store) => {
  File.ReadAllText(store.Root);
  return File.ReadAllText(Path.Combine("/srv", name)); @@path
});`;

test("ASP.NET Core input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    "Program.cs": PROGRAM,
    "AllController.cs": `using Microsoft.AspNetCore.Mvc;
public enum Order { Name, Date }
public class AllController : Controller {
  private readonly HttpClient http;
  [HttpGet("/all")]
  public async Task<IActionResult> All(string q, int page, Order order) {
    new SqlCommand("select * from t where a = '" + q + "'"); @@sql
    new SqlCommand($"select * from t order by {order} limit {page}");
    db.Users.FromSqlRaw($"select * from t where a = '{q}'"); @@sql
    db.Users.FromSql($"select * from t where a = {q}");
    db.Users.FromSqlRaw("select * from t where a = {0}", q);
    var text = new StringBuilder("select * from t");
    text.Append(" order by ").Append(Request.Query["by"]);
    command.CommandText = text.ToString(); @@sql
    Process.Start("/bin/sh", "-c " + q); @@command
    System.IO.File.Delete("/srv/" + Path.GetFileName(q));
    Request.Headers.TryGetValue("X-Url", out var url);
    await http.GetStringAsync(url); @@ssrf
    new BinaryFormatter().Deserialize(Request.Body); @@deserialisation
    new XmlDocument().LoadXml(q);
    new XmlDocument { XmlResolver = new XmlUrlResolver() }.LoadXml(q); @@xxe
    Content($"<b>{q}</b>", "text/html"); @@xss
    Content($"<b>{WebUtility.HtmlEncode(q)}</b>", "text/html");
    var token = new Random().Next(); @@random
    var settings = new {
      Name = "shop",
      ApiKey = "Zk9Qz71LmPx0" @@secret
    };
    if (Url.IsLocalUrl(q)) return Redirect(q);
    return Redirect(q); @@redirect
  }
}`,
  }));

test("input is followed from its route through an interface, and into Razor views and pages", async () => {
  const { leads } = await expectLeads({
    "Program.cs": PROGRAM,
    "Search.cs": "public class Search { public string Name { get; set; } public int Size { get; set; } }",
    "IUsers.cs": "public interface IUsers { Task<int> Count(Search search); }",
    "Users.cs": `public class Users(IDbConnection connection) : IUsers {
  public async Task<int> Count(Search search) {
    await connection.QueryAsync($"select * from t limit {search.Size}");
    return await connection.ExecuteAsync($"delete from t where a = '{search.Name}'"); @@sql
  }
}`,
    "Shop.cs": "public class Shop : DbContext { public DbSet<Review> Reviews { get; set; } }",
    "HomeController.cs": `using Microsoft.AspNetCore.Mvc;
public class HomeController(IUsers users, Shop shop) : Controller {
  [HttpPost("/find")]
  public async Task<IActionResult> Find(Search search) {
    ViewBag.Total = await users.Count(search);
    ViewData["Query"] = search.Name;
    return View(shop.Reviews.ToList());
  }
}`,
    "Views/Home/Find.cshtml": `@ViewBag.Query @Html.Raw(ViewBag.Total) @* @Html.Raw(ViewBag.Query) *@
@Html.Raw(ViewBag.Query) @@xss
@Html.Raw(Context.Request.Query["q"]) @@xss
@foreach (var review in Model) {
  @Html.Raw(review.Text) @@xss
}`,
    "Pages/Hello.cshtml.cs": `public class HelloModel : PageModel {
  [BindProperty] public string Name { get; set; }
  public string Note { get; set; }
  public void OnPost(string note) { Note = note; }
}`,
    "Pages/Hello.cshtml": "@Html.Raw(Model.Name) @@xss\n@Html.Raw(Model.Note) @@xss\n@Html.Raw(Model.Title)",
  });
  expect(leads.find(({ flaw }) => flaw === "sql").route).toBe("POST /find");
});
