import { expect, test } from "vitest";
import { expectLeads } from "./leads.js";

test("PHP's own input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    "index.php": `<?php
$q = trim($_GET['q']);
mysqli_query($db, "select * from t where a = '$q'"); @@sql
$pdo->query(sprintf("select * from t where a = '%s'", $_POST['a'])); @@sql
$pdo->prepare("select * from t where a = ?")->execute([$q]);
$pdo->query("select * from t limit " . (int) $q . intval($q));
shell_exec("ping " . $q); @@command
shell_exec("ping " . escapeshellarg($q));
eval($q); @@code
include "pages/$q.php"; @@path
readfile("/srv/" . basename($q));
move_uploaded_file($_FILES['a']['tmp_name'], "/srv/" . $_FILES['a']['name']); @@path
unlink($_FILES['a']['tmp_name']);
curl_setopt($curl, CURLOPT_URL, $q); @@ssrf
header("Location: " . $q); @@redirect
header("Location: /users/$q");
unserialize($_COOKIE['c']); @@deserialisation
unserialize($q, ['allowed_classes' => false]);
simplexml_load_string($q, null, LIBXML_NOENT); @@xxe
simplexml_load_string($q);
echo "<b>$q</b>"; @@xss
echo htmlspecialchars($q);
if (is_numeric($_GET['n'])) system("sleep " . $_GET['n']);
if (!in_array($q, ['a', 'b'])) die("no");
system($q);
$stored = md5($_POST['password']); @@hash
$token = mt_rand(); @@random
curl_setopt($curl, CURLOPT_SSL_VERIFYPEER, false); @@tls`,
  }));

test("Laravel input is followed from its route, through an injected class, and into Blade", async () => {
  const { leads } = await expectLeads({
    "routes/web.php": `<?php
use App\\Posts;
use Illuminate\\Support\\Facades\\Route;
Route::get('/posts/{post}/{tag}/{page}', [Posts::class, 'show']);`,
    "app/Post.php": "<?php namespace App; class Post extends \\Illuminate\\Database\\Eloquent\\Model {}",
    "app/Search.php": `<?php namespace App;
class Search {
  function tagged(string $tag) {
    Post::where('tag', $tag);
    return Post::whereRaw("tag = '$tag'"); @@sql
  }
}`,
    "app/Posts.php": `<?php namespace App;
use Illuminate\\Http\\Request;
use Illuminate\\Support\\Facades\\DB;
class Posts {
  function __construct(private Search $search) {}
  function show(Request $request, Post $post, string $tag, int $page) {
    $this->search->tagged($tag);
    DB::select("select * from t where a = $post->id limit $page");
    DB::select("select * from t where a = " . $request->name); @@sql
    DB::select("select * from t where a = " . $request->user()->name);
    redirect(request('next')); @@redirect
    $q = $request->input('q');
    return view('posts.show', compact('q'))->with('posts', Post::where('a', 1)->get());
  }
}`,
    "resources/views/posts/show.blade.php": `{{ $q }} {!! e($q) !!} {{-- {!! $q !!} --}}
{!! $q !!} @@xss
@foreach ($posts as $post)
  {!! $post->id !!}
  {!! $post->body !!} @@xss
@endforeach`,
  });
  expect(leads.find(({ file }) => file === "app/Search.php").route).toBe("GET /posts/{post}/{tag}/{page}");
});

test("Symfony input reaches Doctrine and Twig", () =>
  expectLeads({
    "src/Pages.php": `<?php namespace App;
use Symfony\\Bundle\\FrameworkBundle\\Controller\\AbstractController;
use Symfony\\Component\\HttpFoundation\\Request;
use Symfony\\Component\\Routing\\Attribute\\Route;
class Pages extends AbstractController {
  #[Route('/pages/{title}')]
  public function show(Request $http, string $title, $manager) {
    $manager->createQuery("select p from Page p where p.title = '$title'"); @@sql
    $manager->createQueryBuilder()->andWhere('p.size = ' . $http->query->getInt('size'));
    $this->redirect($http->query->get('next')); @@redirect
    return $this->render('page.html.twig', ['title' => $title]);
  }
}`,
    "templates/page.html.twig": "{{ title }}\n{{ title|raw }} @@xss",
  }));
