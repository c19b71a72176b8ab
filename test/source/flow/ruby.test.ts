import { expect, test } from "vitest";
import { expectLeads } from "./leads.js";

const RAILS = {
  "config/routes.rb": "Rails.application.routes.draw do\n  resources :posts\nend",
  "app/controllers/application_controller.rb": "class ApplicationController < ActionController::Base; end",
  "app/models/post.rb": "class Post < ActiveRecord::Base; end",
};

test("Rails input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    ...RAILS,
    "app/controllers/posts_controller.rb": `class PostsController < ApplicationController
  skip_before_action :verify_authenticity_token @@csrf
  skip_before_action :verify_authenticity_token, only: [:hook]
  def index
    q = params[:q]
    Post.where("title = '#{q}'") @@sql
    Post.where("title = '%s'" % q) @@sql
    Post.where("title LIKE ?", "%#{q}%")
    Post.where(["title LIKE ?", "%#{q}%"])
    Post.where(title: q).order("id LIMIT #{q.to_i}")
    text = "SELECT * FROM posts"
    text << " ORDER BY #{q}"
    Post.find_by_sql(text) @@sql
    \`ping #{q}\` @@command
    system("ping", q)
    system("ping #{q.shellescape}")
    q.constantize @@code
    send(params[:name]) @@code
    send("sort_by_#{q}")
    render inline: q @@template
    send_file Rails.root.join("files", q) @@path
    send_file File.basename(q)
    Net::HTTP.get(URI(q)) @@ssrf
    redirect_to request.headers["X-Next"] @@redirect
    redirect_to "/posts/#{q}"
    Marshal.load(Base64.decode64(cookies[:cart])) @@deserialisation
    Marshal.load(cookies.signed[:cart])
    render html: "<b>#{q}</b>".html_safe @@xss
    @post.update(params.require(:post).permit!) @@assignment
    @post.update(params.require(:post).permit(:title))
    Digest::MD5.hexdigest(params[:password]) @@hash
    return head(400) unless %w[a b].include?(q)
    system(q)
  end
end`,
  }));

test("Rails input is followed from its route through an object, and into views and partials", async () => {
  const { leads } = await expectLeads({
    ...RAILS,
    "app/services/search.rb": `class Search
  attr_reader :params
  def initialize(params)
    @params = params
  end
  def run
    Post.where("title = '#{params[:title]}'") @@sql
    Post.where("kind = '#{params[:kind]}'")
  end
end`,
    "app/controllers/posts_controller.rb": `class PostsController < ApplicationController
  before_action :set_post
  def index
    Search.new({ title: params[:q], kind: "news" }).run
  end
  def show
    @note = params[:note]
    @title = "Post"
  end
  def update
    render :edit, locals: { reason: params[:reason] }
  end
  def set_post
    @post = Post.find(params[:id])
  end
end`,
    "app/views/posts/show.html.erb": `<%= @note %> <%= raw @title %> <%= raw sanitize(@note) %> <%# raw @note %>
<%= raw @note %> @@xss
<%== params[:q] %> @@xss
<%= render "comments" %>`,
    "app/views/posts/_comments.html.erb": `<% @post.comments.each do |comment| %>
<%= comment.body.html_safe %> @@xss
<% end %>`,
    "app/views/posts/edit.html.erb": `<%= "<i>#{reason}</i>".html_safe %> @@xss`,
  });
  expect(leads.find(({ flaw }) => flaw === "sql").route).toBe("GET /posts");
});

test("Sinatra sends what a block returns, and its templates escape nothing", () =>
  expectLeads({
    "app.rb": `require "sinatra"
get "/hello/:name" do |name|
  "<h1>#{name}</h1>" @@xss
end
get "/find" do
  @query = params["q"]
  erb :find
end`,
    "views/find.erb": "<%= h @query %>\n<%= @query %> @@xss",
  }));
